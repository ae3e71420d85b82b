"""A client from gRPC's own Python package. All that it knows of Levee, it learns by reflection."""

import grpc
from google.protobuf import descriptor_pool, message_factory
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)


class StockClient:
    def __init__(self, address, service="levee.v1.Messages"):
        self.metadata = []
        self.channel = grpc.insecure_channel(address, options=[("grpc.enable_http_proxy", 0)])
        self.reflection = ProtoReflectionDescriptorDatabase(self.channel)
        self.service = descriptor_pool.DescriptorPool(self.reflection).FindServiceByName(service)

    def request_type(self, name):
        return message_factory.GetMessageClass(self.service.methods_by_name[name].input_type)

    def __getattr__(self, name):
        """A method of the service, which takes its request's fields as keywords."""
        method = self.service.methods_by_name[name]
        request = self.request_type(name)
        response = message_factory.GetMessageClass(method.output_type)

        kind = self.channel.unary_stream if method.server_streaming else self.channel.unary_unary
        path = f"/{self.service.full_name}/{name}"
        call = kind(path, request.SerializeToString, response.FromString)
        return lambda **fields: call(request(**fields), timeout=60, metadata=self.metadata)
