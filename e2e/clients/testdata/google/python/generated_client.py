"""Calls the registry over gRPC with Google's generated client.

The pinned release has no skill calls, so this covers what it does have:
operations, and the collections that are left out. Takes the gRPC address, a
token and an operation's name from SKILLREG_GRPC, SKILLREG_TOKEN and OPERATION.
"""

import os

import grpc
from google.api_core import exceptions
from google.cloud import agentregistry_v1
from google.cloud.agentregistry_v1.services.agent_registry import transports

PARENT = "projects/payments/locations/global"
TOKEN = [("authorization", "Bearer " + os.environ["SKILLREG_TOKEN"])]

# A transport that is given a channel looks for no credentials of its own.
channel = grpc.insecure_channel(os.environ["SKILLREG_GRPC"])
client = agentregistry_v1.AgentRegistryClient(
    transport=transports.AgentRegistryGrpcTransport(channel=channel)
)
assert not hasattr(client, "get_skill"), "this release has skill calls: test them"

operation = client.get_operation({"name": os.environ["OPERATION"]}, metadata=TOKEN)
metadata = agentregistry_v1.OperationMetadata.pb()()
assert operation.done and operation.metadata.Unpack(metadata), operation
assert (metadata.verb, metadata.target) == ("create", PARENT + "/skills/made"), metadata

listed = client.list_operations({"name": PARENT}, metadata=TOKEN)
assert [o.name for o in listed.operations] == [operation.name], listed

for call in client.list_agents, client.list_mcp_servers:
    try:
        call(parent=PARENT, metadata=TOKEN)
    except exceptions.MethodNotImplemented as error:
        assert "only skills" in error.message, error
    else:
        raise AssertionError(f"{call} did not fail")
print("passed")
