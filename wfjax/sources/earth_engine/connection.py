"""Where Earth Engine is, and what its refusals mean."""

import dataclasses
import ipaddress
import os
import re
import urllib.parse

from wfjax.errors import UserError, require

HIGH_VOLUME_ENDPOINT = "https://earthengine-highvolume.googleapis.com"
_GOOGLE_HOSTS = ("earthengine.googleapis.com", "earthengine-highvolume.googleapis.com")


class TooLargeError(UserError):
    """The server ran out of memory or time. Smaller requests may succeed."""


@dataclasses.dataclass(frozen=True)
class Connection:
    """An empty `project` means the one that the credentials name."""

    project: str
    endpoint: str = HIGH_VOLUME_ENDPOINT
    # The service itself gives up after five minutes.
    deadline_s: float = 330.0
    attempts: int = 12

    @classmethod
    def from_environment(cls, project: str) -> Connection:
        require(
            re.fullmatch(r"[a-z0-9.:-]*", project),
            f"{project!r} is not a Cloud project ID. Give the ID, as in --source=ee:my-project-1.",
        )
        endpoint = os.environ.get("WFJAX_EE_ENDPOINT") or HIGH_VOLUME_ENDPOINT
        connection = cls(project, endpoint.rstrip("/"))
        require(
            connection.is_loopback or endpoint.startswith("https://"),
            f"WFJAX_EE_ENDPOINT is {endpoint!r}. Credentials go there, so it must be https://.",
        )
        return connection

    @property
    def _host(self) -> str:
        return urllib.parse.urlsplit(self.endpoint).hostname or ""

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self._host).is_loopback
        except ValueError:
            return self._host == "localhost"

    @property
    def provider(self) -> str:
        """Who serves the pixels, so that a stand-in's never mix with the real ones."""
        return (
            "google"
            if self._host in _GOOGLE_HOSTS
            else "loopback"
            if self.is_loopback
            else self._host
        )

    def refusal(self, status: int | None, message: str) -> UserError:
        """The error for a failure that trying again will not cure."""
        message = " ".join(message.split()).rstrip(".")
        project = self.project or "PROJECT"
        if re.search("memory|timed out|too large|request size|too many pixels", message, re.I):
            return TooLargeError(f"Earth Engine could not compute even a small request: {message}.")
        if status == 401 or re.search(
            "earthengine authenticate|invalid_grant|reauth", message, re.I
        ):
            return UserError(
                "Earth Engine has no valid credentials. Run:\n  earthengine authenticate"
            )
        if "no project found" in message:
            return UserError("Earth Engine needs a Cloud project. Give one: --source=ee:PROJECT")
        if re.search("not registered|not signed up|has not been used|is disabled", message):
            return UserError(
                f"The project {project} is not set up for Earth Engine. Run:\n"
                f"  gcloud services enable earthengine.googleapis.com --project={project}\n"
                f"and register it at https://code.earthengine.google.com/register?project={project}"
            )
        if re.search("asset|band|pattern", message, re.I):
            return UserError(f"Earth Engine says: {message}. Check the layer in data.assets.")
        if status in (403, 404):
            grant = (
                f"\n  gcloud projects add-iam-policy-binding {project} --member=user:EMAIL --role="
            )
            return UserError(
                f"Earth Engine says: {message}. Check the project's ID, and have its owner run:"
                f"{grant}roles/earthengine.viewer{grant}roles/serviceusage.serviceUsageConsumer"
            )
        return UserError(f"Earth Engine says: {message}. Run `wfjax doctor --source=ee:{project}`.")
