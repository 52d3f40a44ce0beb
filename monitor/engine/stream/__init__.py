"""The compiled part of the engine: all the work that is done for every sample and every slot.

It keeps statistics and asks for a review when one stands out. It decides nothing.
"""
