"""Run wind-up's `auto_northing_corrections` on La Haute Borne, given ERA5.

wind-up needs a Python of its own (`pip install res-wind-up`), so this imports nothing of vanewatch:

    python north_wind_up.py SCADA.csv ERA5.csv OUT.npz
"""

import sys
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
from wind_up import constants
from wind_up.optimize_northing import auto_northing_corrections

RATED_KW = 2050


def _farm(scada_path: str, era5_path: str) -> pd.DataFrame:
    rows = pd.read_csv(scada_path)
    times = pd.to_datetime(rows["Date_time"], utc=True).dt.as_unit("ns")
    era5 = pd.read_csv(era5_path, parse_dates=["datetime"], index_col="datetime").tz_localize("UTC")
    era5 = era5.reindex(times.dt.round("h"))
    farm = pd.DataFrame(
        {
            "TurbineName": rows["Wind_turbine_name"],
            constants.TIMESTAMP_COL: times,
            "YawAngleMean": rows["Wa_avg"],
            "ActivePowerMean": rows["P_avg"],
            "WindSpeedMean": rows["Ws_avg"],
            constants.RAW_YAWDIR_COL: rows["Wa_avg"],
            constants.RAW_POWER_COL: rows["P_avg"],
            constants.RAW_DOWNTIME_S_COL: 0.0,
            constants.REANALYSIS_WD_COL: np.degrees(
                np.arctan2(-era5["u_100"], -era5["v_100"]).to_numpy()
            )
            % 360,
        }
    ).set_index(["TurbineName", constants.TIMESTAMP_COL])
    return farm[~farm.index.duplicated()].sort_index()


def main(scada_path: str, era5_path: str, out_path: str) -> None:
    farm = _farm(scada_path, era5_path)
    kind = SimpleNamespace(rated_power_kw=RATED_KW)
    turbines = [SimpleNamespace(name=name, turbine_type=kind) for name in farm.index.levels[0]]
    # The few settings that northing reads. A whole WindUpConfig describes an upgrade's assessment.
    config = SimpleNamespace(
        asset=SimpleNamespace(wtgs=turbines),
        timebase_s=600,
        northing_corrections_utc=[],
        get_max_rated_power=lambda: RATED_KW,
    )
    start_s = time.process_time()
    corrected = auto_northing_corrections(farm, cfg=config, plot_cfg=None)
    cpu_s = time.process_time() - start_s
    wide = corrected["YawAngleMean"].unstack("TurbineName")
    np.savez(
        out_path, time_us=wide.index.as_unit("us").asi8, direction_deg=wide.to_numpy(), cpu_s=cpu_s
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
