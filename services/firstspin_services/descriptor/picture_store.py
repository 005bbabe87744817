"""The operator's own pictures. A key can name nothing outside the configured folder or URL."""

import asyncio
from pathlib import Path
from urllib.parse import quote

import httpx

from firstspin.errors import InputError, TooLargeError
from firstspin.settings import Settings

ATTEMPTS = 4  # then the event is dead-lettered, so that one key cannot block its partition
TIMEOUT_SECONDS = 5


async def fetch_picture(key: str, settings: Settings) -> bytes:
    if any(part in ("", ".", "..") for part in key.split("/")) or "\\" in key or "\0" in key:
        raise InputError("The `key` must be a plain relative path.")
    if settings.avatar_folder:
        return await asyncio.to_thread(
            _read, settings.avatar_folder, key, settings.max_picture_bytes
        )
    if settings.avatar_base_url:
        url = f"{str(settings.avatar_base_url).rstrip('/')}/{quote(key)}"
        return await _download(url, settings.max_picture_bytes)
    raise InputError("A `key` needs FIRSTSPIN_AVATAR_FOLDER or FIRSTSPIN_AVATAR_BASE_URL.")


def _read(folder: Path, key: str, max_bytes: int) -> bytes:
    try:
        path = (folder / key).resolve()
        if not (path.is_relative_to(folder.resolve()) and path.is_file()):
            raise InputError("The picture folder has no file under that `key`.")
        with path.open("rb") as file:
            return file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"The picture cannot be read: {error.strerror}.") from None


async def _download(url: str, max_bytes: int) -> bytes:
    for attempt in range(ATTEMPTS):
        await asyncio.sleep(2**attempt - 1)
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                return await _get(url, max_bytes)
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            fault = f"answered {status}"
            if status < 500 and status != httpx.codes.TOO_MANY_REQUESTS:
                break
        except (httpx.HTTPError, TimeoutError) as error:
            fault = f"failed with {type(error).__name__}"
    raise InputError(f"The picture store {fault}.")


async def _get(url: str, max_bytes: int) -> bytes:
    async with httpx.AsyncClient() as client, client.stream("GET", url) as response:
        response.raise_for_status()
        data = bytearray()
        async for chunk in response.aiter_bytes():
            data += chunk
            if len(data) > max_bytes:
                raise TooLargeError(f"The picture is larger than {max_bytes:,} bytes.")
        return bytes(data)
