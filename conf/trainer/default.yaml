# One device.
accelerator: cpu # or cuda, mps, auto
devices: 1
progress_bar: true
