"""Profile pictures."""

import asyncio

import msgspec
from fastapi import FastAPI, HTTPException, Request, Response

from firstspin.errors import ConflictError
from firstspin.events import AVATAR_UPLOADED, AvatarUploaded, Recommendations
from firstspin.serving import Options
from firstspin.serving.lists import ModelName
from firstspin.store.transport.topics import Outgoing
from firstspin_services.gateway.fresh_lists import list_for_picture
from firstspin_services.gateway.messages import (
    PICTURE_BODY,
    Backfill,
    Count,
    Wait,
    documented,
    json_response,
    read_picture,
)
from firstspin_services.gateway.state import Gateway

AVATAR = "/v1/users/{user:name}/avatar"


class Upload(msgspec.Struct):
    user: str
    version: int


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    avatars, context = gateway.avatars, gateway.context

    @app.put(
        AVATAR, **documented(PICTURE_BODY, accepted=Upload, ok=Recommendations, no_content=None)
    )
    async def upload_avatar(
        user: str,
        request: Request,
        wait: Wait = False,
        backfill: Backfill = False,
        n: Count = 20,
        model: ModelName | None = None,
    ) -> Response:
        """Set the user's picture. With `wait`, answer with their list, or 204 for a backfill."""
        began = context.clock()
        pixels = await gateway.decode(await read_picture(request, gateway.settings))
        gateway.admit(pixels.nbytes)

        async def stage(reply_to: str | None = None) -> Upload:
            def announce(user: str, version: int) -> Outgoing:
                event = AvatarUploaded(user, version=version, backfill=backfill, reply_to=reply_to)
                return Outgoing(AVATAR_UPLOADED, user, event)

            staged = await avatars.stage(user, pixels, began, context.clock(), backfill, announce)
            if staged is None:
                raise ConflictError("The user or their picture has been deleted since.")
            return Upload(user, staged)

        if backfill:
            with context.mailbox.expect() as (reply_to, receipt):
                upload = await stage(reply_to)
                if wait and await gateway.in_time(receipt):
                    return Response(status_code=204)
            return json_response(upload, 202)

        with gateway.fresh_lists.watch(user) as inbox:
            upload = await stage()
            if wait:
                ready = asyncio.create_task(list_for_picture(inbox, upload.version))
                if await gateway.in_time(ready):
                    options = Options(n, model=model)
                    return json_response(
                        await gateway.lists.after_picture(user, await ready, options)
                    )
        return json_response(upload, 202)

    @app.get(AVATAR, **documented(ok={"image/jpeg": {}}))
    async def thumbnail(user: str) -> Response:
        """A small copy of the user's picture, without metadata."""
        if (jpeg := await avatars.thumbnail(user)) is None:
            raise HTTPException(404, "No picture is kept for this user.")
        return Response(jpeg, headers={"Cache-Control": "no-store"}, media_type="image/jpeg")

    @app.delete(AVATAR, **documented(no_content=None))
    async def remove_avatar(user: str) -> None:
        """Forget the user's picture. They stop having, and being, picture-neighbors."""
        await avatars.remove(user, context.clock())
