"""The FastAPI application."""

from collections.abc import Callable, Coroutine
from importlib import import_module
from importlib.metadata import version
from inspect import get_annotations
from operator import attrgetter
from pkgutil import iter_modules
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.routing import APIRoute

from firstspin.errors import InputError
from firstspin_services.gateway import routes
from firstspin_services.gateway.guard import Guard
from firstspin_services.gateway.messages import SCHEMAS
from firstspin_services.gateway.problems import EXPECTED, answer_with_problem
from firstspin_services.gateway.state import Gateway

# Routes are tried in order, so the busiest come first.
BUSIEST = ("recommendations", "listening", "radio", "avatars", "users")


class Route(APIRoute):
    """Passes over FastAPI's costly solving of parameters, where they are only names in the path."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        plain = dict.fromkeys(self.param_convertors, str) | {"request": Request, "return": Response}
        if get_annotations(self.endpoint) != plain:
            return super().get_route_handler()

        async def handle(request: Request) -> Response:
            response: Response = await self.endpoint(request=request, **request.path_params)
            return response

        return handle


class Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        security = {"key": {"type": "http", "scheme": "bearer"}}
        document["components"] = {"schemas": SCHEMAS, "securitySchemes": security}
        document["security"] = [{"key": []}]
        return document


def create_app(gateway: Gateway) -> FastAPI:
    if gateway.settings.api_key is None:
        raise InputError("FIRSTSPIN_API_KEY is not set.")
    app = Api(
        title="firstspin",
        version=version("firstspin"),
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=attrgetter("name"),  # a generated client's method names
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # paths hold users' names
        exception_handlers=dict.fromkeys([*EXPECTED, Exception], answer_with_problem),
    )
    app.router.route_class = Route
    app.add_middleware(Guard, context=gateway.context)
    for subject in dict.fromkeys(
        [*BUSIEST, *(each.name for each in iter_modules(routes.__path__))]
    ):
        import_module(f"{routes.__name__}.{subject}").add_routes(app, gateway)
    return app
