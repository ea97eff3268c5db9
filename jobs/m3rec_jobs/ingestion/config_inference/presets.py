"""The `columns` setting for the exports of analytics vendors, as documented in docs/logs.md."""

from dataclasses import dataclass


@dataclass(frozen=True)
class VendorPreset:
    """The `columns` setting for one vendor's export format."""

    vendor: str
    signature_columns: frozenset[str]
    """The preset applies to logs that have all of these source columns."""
    columns: dict[str, str]


def _build_ga4_parameter_sql(key: str, value_type: str) -> str:
    return f"filter(event_params, p -> p.key = '{key}')[0].value.{value_type}_value"


_GA4_PRODUCT_ID = _build_ga4_parameter_sql("product_id", "string")
_GA4_ITEM_ID = _build_ga4_parameter_sql("item_id", "string")
_GA4_QUANTITY = _build_ga4_parameter_sql("quantity", "int")
_GA4_PRICE = _build_ga4_parameter_sql("price", "int")

VENDOR_PRESETS = (
    VendorPreset(
        vendor="GA4 and Firebase",
        signature_columns=frozenset({"event_timestamp", "event_name", "user_pseudo_id"}),
        columns={
            "ts": "event_timestamp",
            "player_id": "user_pseudo_id",
            "event": "event_name",
            "item_id": f"coalesce({_GA4_PRODUCT_ID}, {_GA4_ITEM_ID}, items[0].item_id)",
            "quantity": _GA4_QUANTITY,
            "amount": (
                f"coalesce(event_value_in_usd, {_GA4_PRICE} / 1e6 * coalesce({_GA4_QUANTITY}, 1))"
            ),
        },
    ),
    VendorPreset(
        vendor="PlayFab",
        signature_columns=frozenset({"Timestamp", "EventName", "EntityId", "EntityType"}),
        columns={
            "ts": "Timestamp",
            "player_id": "if(EntityType = 'player', EntityId, PlayerId)",
            "event": "EventName",
            "item_id": "coalesce(ItemId, PurchasedProduct[0])",
            "quantity": "Quantity",
            "amount": "UnitPrice * Quantity",
            "event_id": "EventId",
        },
    ),
    VendorPreset(
        vendor="GameAnalytics",
        signature_columns=frozenset({"arrival_ts", "data.category", "data.user_id"}),
        columns={
            "ts": "coalesce(data.client_ts, arrival_ts)",
            "player_id": "data.user_id",
            "event": "data.category",
            "item_id": "if(data.category = 'business', split(data.event_id, ':')[1], null)",
            "category": "if(data.category = 'business', split(data.event_id, ':')[0], null)",
            "amount": "if(data.category = 'business', data.amount / 100, null)",
        },
    ),
)
