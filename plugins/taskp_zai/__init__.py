"""z.ai's GLM models, by the token (`zai`) and on the coding plan (`zai-coding`)."""

from __future__ import annotations

from collections.abc import Iterator

from taskp import Provider, hookimpl, lazy

BASE_URLS = {
    "zai": "https://api.z.ai/api/paas/v4",
    "zai-coding": "https://api.z.ai/api/coding/paas/v4",
}
PARAMETERS = {
    "tool_stream": True,  # Or a long call is one long silence.
    "thinking": {"type": "enabled", "clear_thinking": False},
}


@hookimpl
def taskp_providers() -> Iterator[Provider]:
    for name, base_url in BASE_URLS.items():
        yield Provider(
            name=name,
            stream=lazy("taskp_zai.chat:stream"),
            base_url=base_url,
            key_env=["ZAI_API_KEY"],
            # The coding plan has no price for a token.
            options={"parameters": PARAMETERS, "price_list": "zai" if name == "zai" else None},
        )
