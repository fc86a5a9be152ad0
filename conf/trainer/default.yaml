# One device.
accelerator: cpu # or gpu, cuda, mps, auto
devices: 1
precision: 32-true # or bf16-mixed, in which the networks multiply in bfloat16
capture: true # on a CUDA device, compile an update and replay it as graphs; false runs it eagerly
timeout: 1800 # seconds for which the first rank waits for another
progress_bar: true
