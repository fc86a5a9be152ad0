# One device.
accelerator: cpu # or cuda, mps, auto
devices: 1
timeout: 1800 # seconds for which one rank waits for another
progress_bar: true
