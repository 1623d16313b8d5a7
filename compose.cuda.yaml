# For an NVIDIA GPU: docker compose -f compose.yaml -f compose.cuda.yaml ...
x-cuda: &cuda
  image: volclass:cuda
  build:
    args:
      ACCELERATOR: cuda
  deploy:
    resources:
      reservations:
        devices:
          - {driver: nvidia, count: all, capabilities: [gpu]}

services:
  survey: *cuda
  mlflow: *cuda
  ash: *cuda
  seismic: *cuda
