DAYS_IN_WEEK = 7
WEEKLY_DISCOUNT_PERCENT = 20


def price_in_cents(daily_cents: int, days: int) -> int:
    price = daily_cents * days
    if days > DAYS_IN_WEEK:
        price -= price * WEEKLY_DISCOUNT_PERCENT // 100
    return price
