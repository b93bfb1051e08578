import numpy as np

import reside

samples = np.zeros(1000, np.dtype([("time", "u8"), ("value", "f4")], align=True))
samples["time"] = np.arange(1000)
samples["value"] = (samples["time"] % 400 > 200) + 0.3 * (-1) ** np.arange(1000)

with reside.load("examples/pipeline") as first, reside.load("examples/pipeline") as second:
    raw = reside.Pipe(first.device, samples.dtype, 256, "from_host")
    smoothed = reside.Pipe(first.device, samples.dtype, 256)
    alarms = reside.Pipe(first.device, np.uint64, 16, "to_host")
    first.serve("smooth", raw, smoothed)
    second.serve("detect", smoothed, alarms, level=0.8)
    raw.send(samples)
    raw.close()
    print(*alarms)
