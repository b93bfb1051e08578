import numpy as np

import reside


def tasks(trial: reside.Trial) -> None:
    trial.run("normalize", trial.device.upload([3, 4], np.float32))


report = reside.check("examples/normalize", tasks)
print(report.finding.message if report.finding else "passed")
