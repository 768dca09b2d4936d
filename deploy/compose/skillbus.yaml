# The routers' config. docs/operations.md lists the keys.
timezone: UTC
