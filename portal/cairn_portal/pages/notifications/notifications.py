"""One's mail digest, and the webhooks of the scopes that one maintains."""

from fastapi import APIRouter, Request, Response

from cairn_api.v1 import notifications_pb2 as pb
from cairn_core.errors import CairnError, InvalidArgument
from cairn_portal.forms import Fields, Posted, see, submit
from cairn_portal.rendering import render
from cairn_portal.scope_tree import list_scopes
from cairn_portal.visitor import Visit, Visitor
from cairn_runtime import rpc
from cairn_runtime.webhooks import EVENTS, FORMATS

router = APIRouter()


async def _page(visit: Visit, form: Fields, error: CairnError | None = None) -> Response:
    return visit.page(
        "notifications/notifications.html",
        found=await visit.call(visit.services.notifications.GetNotifications, pb.GetNotificationsRequest()),
        scopes=[scope.path for scope in await list_scopes(visit) if scope.role == "maintainer"],
        formats=FORMATS,
        events=EVENTS,
        ticked=form.ticked("event") if "url" in form else EVENTS,
        form=form,
        error=error,
    )


@router.get("/notifications")
async def notifications(visit: Visitor) -> Response:
    return await _page(visit, Fields())


@router.post("/notifications/webhooks")
async def add_webhook(visit: Visitor, form: Posted) -> Response:
    async def change() -> Response:
        if not (events := form.ticked("event")):
            raise InvalidArgument("Tick at least one event.")
        request = pb.AddWebhookRequest(
            scope=form["scope"],
            name=form["name"],
            url=form["url"],
            format=form["format"],
            events=events,
            descendants=bool(form["descendants"]),
        )
        added = await visit.call(visit.services.notifications.AddWebhook, request)
        if request.format == "slack":  # which checks no signature
            return see("/notifications", done="saved")
        return visit.page("notifications/webhook_made.html", secret=added.secret)

    return await submit(change, lambda error: _page(visit, form, error))


@router.post("/notifications/webhooks/{webhook_id}/test")
async def try_webhook(visit: Visitor, webhook_id: str) -> Response:
    async def change() -> Response:
        await visit.call(visit.services.notifications.TestWebhook, pb.TestWebhookRequest(id=webhook_id))
        return see("/notifications")

    return await submit(change, lambda error: _page(visit, Fields(), error))


@router.post("/notifications/webhooks/{webhook_id}/resume")
async def resume_webhook(visit: Visitor, webhook_id: str) -> Response:
    async def change() -> Response:
        await visit.call(visit.services.notifications.ResumeWebhook, pb.ResumeWebhookRequest(id=webhook_id))
        return see("/notifications", done="saved")

    return await submit(change, lambda error: _page(visit, Fields(), error))


@router.post("/notifications/webhooks/{webhook_id}/remove")
async def remove_webhook(visit: Visitor, webhook_id: str) -> Response:
    async def change() -> Response:
        await visit.call(visit.services.notifications.RemoveWebhook, pb.RemoveWebhookRequest(id=webhook_id))
        return see("/notifications", done="deleted")

    return await submit(change, lambda error: _page(visit, Fields(), error))


@router.post("/notifications/digest")
async def set_digest(visit: Visitor, form: Posted) -> Response:
    await visit.call(visit.services.notifications.SetDigest, pb.SetDigestRequest(wanted=form["decision"] == "on"))
    return see("/notifications", done="saved")


@router.post("/notifications/address")
async def address_digest(visit: Visitor, form: Posted) -> Response:
    async def change() -> Response:
        await visit.call(visit.services.notifications.AddressDigest, pb.AddressDigestRequest(email=form["email"]))
        return see("/notifications", done="saved")

    return await submit(change, lambda error: _page(visit, form, error))


@router.get("/notifications/stop/{key}")
async def offer_to_stop(key: str) -> Response:
    """Mail scanners open every link, so only the form stops the digest."""
    return render("notifications/digest_stop.html", is_stopped=False)


@router.post("/notifications/stop/{key}")
async def stop_digest(request: Request, key: str) -> Response:
    """The key is the only credential, as one-click unsubscribing needs (RFC 8058)."""
    await rpc.call(request.app.state.services.notifications.StopDigest, pb.StopDigestRequest(key=key))
    return render("notifications/digest_stop.html", is_stopped=True)
