# The routers' config. docs/operations.md lists the keys.
replicas: 3
timezone: UTC
