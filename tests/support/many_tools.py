"""A large API's description, for trying Sayso at scale."""

import json
from itertools import islice, product

NOUNS = ["invoice", "order", "customer", "parcel", "coupon", "supplier", "refund", "review"]
VERBS = ["get", "list", "create", "update", "delete"]
REGIONS = ["uk", "us", "de", "fr", "jp", "br", "in", "au"]
BODY = {
    "type": "object",
    "properties": {
        "id": {"type": "integer", "description": "The record's number."},
        "note": {"type": "string", "description": "Why, for the audit trail."},
        "urgent": {"type": "boolean", "default": False},
    },
    "required": ["id"],
}


def describe_api(path, count, url):
    """Write a description with this many operations, up to 320."""
    paths = {
        f"/{region}/{noun}/{verb}": {
            "post": {
                "operationId": f"{verb}_{noun}_{region}",
                "summary": f"{verb.capitalize()} a {noun} in the {region.upper()} shop.",
                "requestBody": {"content": {"application/json": {"schema": BODY}}},
            }
        }
        for region, noun, verb in islice(product(REGIONS, NOUNS, VERBS), count)
    }
    path.write_text(json.dumps({"openapi": "3.1.0", "servers": [{"url": url}], "paths": paths}))
    return path
