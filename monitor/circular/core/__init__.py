"""The compiled cores that both the river estimators and the engine run on.

An estimator's whole state is one flat int64 array of `words(...)` items, set up by `init`. It holds
no addresses and never grows, so it can be a slice of a larger array and be stored as bytes.
The layouts are therefore part of the stored state's format. Nothing here checks its arguments.
"""
