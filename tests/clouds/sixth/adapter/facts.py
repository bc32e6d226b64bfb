from cloud_pilot.cloud_facts import Cloud
from cloud_pilot.probes import Variables

CLOUD = Cloud("Tiny Cloud", probes=[Variables("TINY_TOKEN")], has_installed_specs=True)
