"""Writes Python from the OpenAPI document: a TypedDict for a schema, a method for an operation."""

import json
import keyword
import re
import textwrap
from typing import Any

Schema = dict[str, Any]

SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}

TYPES_HEADER = '''"""Levee's requests and replies, which are plain dicts. An ID is a string."""

from typing import Any, Literal, NotRequired, TypedDict
'''

OPERATIONS_HEADER = '''"""A method for each operation of the API, other than the streams."""

from typing import Unpack, cast

from .. import types
from .._request import Request
from .transport import AsyncTransport


class AsyncOperations:
    def __init__(self, transport: AsyncTransport) -> None:
        self._transport = transport
'''


class PythonApi:
    def __init__(self, document: Schema) -> None:
        self.schemas: dict[str, Schema] = document["components"]["schemas"]
        self.definitions: dict[str, str] = {}  # Each comes after those that it uses.
        self.methods: dict[str, str] = {}

        # What Client.enqueue takes beside a function and a payload.
        options = dict(self.schemas["NewJob"]["properties"])
        for name in ("function", "payload", "payload_base64"):
            del options[name]
        self.schemas["JobOptions"] = {"properties": options}

        # In these the server takes null for absent, so callers can pass on what may be None.
        for schema in (self.schemas["SendMessageBody"], self.schemas["JobOptions"]):
            for name in schema["properties"].keys() - schema.get("required", []):
                schema["properties"][name] = or_none(schema["properties"][name])

        for path, operations in document["paths"].items():
            for method, operation in operations.items():
                if "application/json" in operation["responses"]["200"]["content"]:
                    self.add_method(method.upper(), path, operation)
        for name in sorted(self.schemas):
            self.define(name)

    def types_module(self) -> str:
        return "\n".join([TYPES_HEADER, *self.definitions.values()])

    def operations_module(self) -> str:
        return "\n".join([OPERATIONS_HEADER, *(text for _, text in sorted(self.methods.items()))])

    def add_method(self, method: str, path: str, operation: Schema) -> None:
        name = operation["operationId"]
        names = re.findall(r"\{(\w+)\}", path)
        route = method + " " + re.sub(r"\{\w+\}", "{}", path)
        fields = self.fields_of(method, operation)
        reply = "types." + class_name(name_in(operation["responses"]["200"]))

        parameters = ["self", *(f"{each}: str" for each in names)]
        if fields:
            parameters.append(f"**fields: Unpack[types.{class_name(fields)}]")
        arguments = f'"{name}", "{route}", [{", ".join(names)}], {"fields" if fields else "{}"}'

        self.methods[name] = (
            f"    async def {snake_case(name)}({', '.join(parameters)}) -> {reply}:\n"
            + docstring(operation.get("description"), indent=8)
            + f"        request = Request({arguments})\n"
            + f"        return cast({reply}, await self._transport.call(request))\n"
        )

    def fields_of(self, method: str, operation: Schema) -> str | None:
        """The name of the schema of an operation's keyword arguments, if it has any."""
        if "requestBody" in operation:
            return name_in(operation["requestBody"])

        parameters = [each for each in operation.get("parameters", []) if each["in"] == "query"]
        if not parameters:
            return None

        is_query = method in ("GET", "DELETE")
        properties = {}
        for each in parameters:
            # None leaves a parameter out of a query, as for the cursor of the first page.
            takes_none = is_query and not each["required"]
            schema = or_none(each["schema"]) if takes_none else each["schema"]
            field = each["name"] + "_" * keyword.iskeyword(each["name"])
            properties[field] = schema | {"description": each.get("description")}

        name: str = operation["operationId"] + ("Query" if is_query else "Body")
        required = [each["name"] for each in parameters if each["required"]]
        self.schemas[name] = {"properties": properties, "required": required}
        return name

    def define(self, name: str) -> str:
        defined = class_name(name)
        if defined not in self.definitions:
            schema = self.schemas[name]
            if "properties" in schema:
                self.definitions[defined] = self.typed_dict(defined, schema)
            else:
                self.definitions[defined] = f"{defined} = {self.type_of(schema, name)}\n"
        return defined

    def typed_dict(self, name: str, schema: Schema) -> str:
        fields = {}
        for field, described in schema["properties"].items():
            hint = self.type_of(described, f"{name}.{field.title()}")
            fields[field] = hint if field in schema.get("required", []) else f"NotRequired[{hint}]"

        if any(map(keyword.iskeyword, fields)):
            items = "".join(f'"{field}": {hint}, ' for field, hint in fields.items())
            return f'{name} = TypedDict("{name}", {{{items}}})\n'

        body = docstring(schema.get("description"), indent=4)
        for field, hint in fields.items():
            body += f"    {field}: {hint}\n"
            body += docstring(schema["properties"][field].get("description"), indent=4)
        return f"class {name}(TypedDict):\n{body or '    pass'}\n"

    def type_of(self, schema: Schema, place: str) -> str:
        """An object that has no name of its own is named after its place."""
        if "$ref" in schema:
            return self.define(schema["$ref"].rpartition("/")[2])
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return " | ".join(self.type_of(choice, place) for choice in choices)
        if "enum" in schema:
            return f"Literal{json.dumps(schema['enum'])}"
        if "properties" in schema:
            name = place + "".join(map(str.title, schema["properties"]))
            self.schemas[name] = schema
            return self.define(name)

        match schema.get("type"):
            case None:
                return "Any"
            case "array":
                return f"list[{self.type_of(schema['items'], place)}]"
            case "object":
                return "dict[str, Any]"
            case scalar:
                return SCALARS[scalar]


def or_none(schema: Schema) -> Schema:
    null = {"type": "null"}
    if null in schema.get("anyOf", []):
        return schema
    return {"anyOf": [schema, null], "description": schema.get("description")}


def name_in(holder: Schema) -> str:
    """That of the schema of a request's or a reply's body."""
    reference: str = holder["content"]["application/json"]["schema"]["$ref"]
    return reference.rpartition("/")[2]


def class_name(schema_name: str) -> str:
    return schema_name.replace(".", "")


def snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


def docstring(text: str | None, indent: int) -> str:
    if not text:
        return ""

    text = text.replace("\\", "\\\\").replace('"""', "'''")
    lines = textwrap.wrap(text, width=100 - indent - len('""" """'))
    end = "\n" if len(lines) > 1 else " " * text.endswith('"')
    return textwrap.indent('"""' + "\n".join(lines) + end + '"""\n', " " * indent)
