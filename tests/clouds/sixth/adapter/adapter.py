import os

from cloud_pilot.catalog.readers import tiny
from cloud_pilot.providers.contract import Identity
from cloud_pilot.providers.rest.adapter import Objection, RestAdapter
from cloud_pilot.providers.rest.keyring import Grant


class TinyAdapter(RestAdapter):
    example_region = "north"

    def grant(self, account, scope):
        return Grant(os.environ["TINY_TOKEN"], [os.environ["TINY_TOKEN"]])

    def remedy(self, account):
        return "Set TINY_TOKEN."

    def host(self, call):
        return f"{call.region}.tiny.invalid"

    def sign(self, request, actor):
        request.headers["authorization"] = f"Bearer {self.keyring.get(actor)}"

    def objection(self, reply):
        return Objection("", reply.body.decode(errors="replace")) if reply.status >= 300 else None

    def default_region(self, account):
        return "north"

    def is_region(self, name):
        return name in tiny.regions()

    def is_global(self, operation, region):
        return False

    def regions_named(self, params):
        return ()

    def complete(self, operation, params, actor, region):
        return params

    def own_resource(self, call, accounts):
        return None

    def identity(self, actor):
        return Identity("1", "owner")

    def account_id(self, actor):
        return "1"

    def regions(self, actor):
        return tiny.regions()


create = TinyAdapter
