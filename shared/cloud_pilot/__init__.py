"""The logic of cloud-pilot. `cloud_pilot.pilot` is where its parts are wired together."""

__version__ = "0.1.0"
