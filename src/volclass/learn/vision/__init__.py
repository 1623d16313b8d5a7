"""Pretrained networks on pictures. Needs no MLOps tool, so that it runs on a bare GPU box."""
