"""A fake HCP Terraform on loopback. Given the OpenAPI document, it holds each request and reply to it."""

import json
from urllib.parse import urlsplit

from tests.harness.hcp_world import CANARY, SIGNED_URL, TOKEN, world
from tests.harness.wire import Wire

_FINAL = ("applied", "errored", "discarded", "canceled", "planned_and_finished")


def reply(body, status=200, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return status, {"Content-Type": "application/vnd.api+json", **named}, json.dumps(body).encode()


def errors(status):
    return {"errors": [{"status": str(status), "title": CANARY, "detail": f"{TOKEN} {SIGNED_URL}"}]}


class FakeHcp(Wire):
    def __init__(self, spec=None):
        super().__init__(self._answer)
        self._spec = spec
        self.api = f"{self.url}/api/v2"
        self.variables = {
            "TERRAFORM_API_TOKEN": TOKEN,
            "TERRAFORM_ORGANIZATION": "acme",
            "TERRAFORM_ALLOWED_ORGANIZATIONS": "acme, acme-labs",
            "TERRAFORM_API_BASE_URL": self.api,
        }
        self.reset()

    def reset(self):
        self.world, self.problems, self.sent = world(), [], []
        self.includes, self.largest_page = True, 100
        self.intercept = lambda sent: None
        for each in self.world.values() if self._spec else ():
            self._spec.plant(each)

    def add(self, *resources):
        self.world.update(((each["type"], each["id"]), each) for each in resources)

    def paths(self):
        return [urlsplit(sent.path).path.removeprefix("/api/v2") for sent in self.sent]

    def _answer(self, sent):
        path = urlsplit(sent.path).path.removeprefix("/api/v2")
        if sent.method != "GET":
            self.problems.append(f"{sent.method} {path} is no read")
        if sent.headers["Authorization"] != f"Bearer {TOKEN}":
            status, body = 401, errors(401)
        elif (data := self._find(path.split("/")[1:], sent.query)) is None:
            status, body = 404, errors(404)
        else:
            status, body = 200, self._document(data, sent.query)
        if self._spec:
            self.problems += self._spec.problems(path, sent.query, status, body)
        return reply(body, status, x_request_id="0a1b2c3d-0000-4000-8000-000000000000")

    def _find(self, path, query):
        match path:
            case ["organizations", organization, "workspaces", *name]:
                found = self._whose("workspaces", "organization", organization.lower())
                if name:
                    return next((each for each in found if each["attributes"]["name"] == name[0].lower()), None)
                found = [each for each in found if query.get("search[name]", "") in each["attributes"]["name"]]
                return sorted(found, key=lambda each: each["id"], reverse=query.get("sort", "").startswith("-"))
            case ["workspaces", name, "runs"]:
                return [each for each in self._whose("runs", "workspace", name) if _passes(each["attributes"], query)]
            case [kind, name]:
                return self.world.get((kind, name))
            case [kind, name, relation] if (kind, name) in self.world:
                return self._related(self.world[kind, name], relation)
        return None

    def _whose(self, kind, relation, name):
        of_kind = (each for each in self.world.values() if each["type"] == kind)
        return [each for each in of_kind if each["relationships"][relation]["data"]["id"].lower() == name]

    def _related(self, owner, relation):
        linked = owner["relationships"].get(relation, {}).get("data") or []
        keys = [(each["type"], each["id"]) for each in (linked if isinstance(linked, list) else [linked])]
        return [self.world[key] for key in keys if key in self.world]

    def _document(self, data, query):
        document = {"data": data}
        if isinstance(data, list):
            number, size = int(query.get("page[number]", 1)), min(int(query.get("page[size]", 20)), self.largest_page)
            pages = -(-len(data) // size) or 1
            following = number + 1 if number < pages else None
            counts = {"current-page": number, "next-page": following, "total-pages": pages, "total-count": len(data)}
            document = {
                "data": data[(number - 1) * size : number * size],
                "meta": {"pagination": counts},
                # A client that followed this would not get its page.
                "links": {"next": following and f"{self.url}/{CANARY}"},
            }
        included = {}
        for path in query["include"].split(",") if self.includes and "include" in query else ():
            owners = document["data"] if isinstance(data, list) else [data]
            for relation in path.replace("_", "-").split("."):
                owners = [each for owner in owners for each in self._related(owner, relation)]
                included.update((each["id"], each) for each in owners)
        return {**document, "included": list(included.values())} if included else document


def _passes(run, query):
    operation = "plan_only" if run["plan-only"] else "plan_and_apply"
    group = "final" if run["status"] in _FINAL else "non_final"
    return (
        operation in query.get("filter[operation]", "plan_and_apply").split(",")
        and run["status"] in query.get("filter[status]", run["status"]).split(",")
        and query.get("filter[status_group]", group) == group
        and query.get("search[basic]", "") in run["message"]
    )
