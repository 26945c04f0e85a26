"""What a column's name says about it. Names only ever back up what the cells show."""

import re
from collections.abc import Collection

from valuer.base.text import nearest_name


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


IDENTIFIER = _set("id pid pin uuid guid key apn mls ref unnamed")
PROPERTY = _set("parcel parcelle parid taxkey folio uprn bbl account property pin pinx pid apn lot")
COUNTER = _set("no nr number order row rownames")
MEASURE = _set("days count months years area price value size")
COUNTS_YEARS = _set("age years remaining alter âge edad idade età ålder leeftijd wiek ikä 築年数")
ADDRESS = _set("address adresse adress adres dirección indirizzo")
POSTCODE = _set("zip zipcode postcode postal postalcode plz fips postnummer")
PLACE = POSTCODE | _set(
    """district neighborhood neighbourhood nbhd suburb town city borough county municipality
    commune street region ward locality quarter tract subdivision kommun barrio"""
)
PHONE = _set("phone tel telephone telefon mobile fax")
SALE = _set(
    """sale sold saledate transaction trans closing close closed deed completion completed
    settlement mutation vente verkauf venta transfer excise 取引時期"""
)
NOT_OF_SALE = _set(
    """built build birth dob renovated renovation construction remod viewing showing inspection
    visning expiry expires available"""
)
AFTER_SALE = _set("agent agency broker seller buyer auction dom cdom recorded recording")
PRICE = _set(
    """price prices saleprice consideration prix preis kaufpreis precio prezzo preço pris slutpris
    prijs cena hinta fiyat цена 価格 价格 總價 가격 거래금액 foncière fonciere"""
)
DERIVED_PRICE = PRICE | _set("per value cost rate unit ppsf psf rent total")

NOT_A_PRICE = _set(
    "claim claims loss profit spend income salary balance count median mean average avg"
)
DATE_PARTS = (
    _set("year yr jahr année annee año ano anno år jaar rok vuosi 年"),
    _set("month mo mon monat mois mes mese månad maand miesiąc kuukausi 月"),
    _set("day tag jour día dia giorno dag dzień 日"),
)
LATITUDE = _set("lat latitude latitud breitengrad szerokość широта 緯度 纬度 위도")
LONGITUDE = _set("lon lng long longitude longitud längengrad długość долгота 経度 经度 經度 경도")
EASTING = _set("x easting eastings east xcoord rechtswert")
NORTHING = _set("y northing northings north ycoord hochwert")


def words(name: str) -> list[str]:
    """`customerID` and `Customer id` both have the words customer and id."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def says(name: str, vocabulary: Collection[str]) -> bool:
    return any(word in vocabulary for word in words(name))


def says_code(name: str) -> bool:
    """Whether a name is like `deed_no`, under which 2024-7 is a serial number and no month."""
    times = {"date", "period", "quarter"}.union(*DATE_PARTS)
    return says(name, IDENTIFIER | COUNTER) and not says(name, times)


def nearly_says(name: str, vocabulary: Collection[str]) -> bool:
    """As `says`, but a long word may be misspelt."""
    long = [word for word in vocabulary if len(word) > 6]
    near = (nearest_name(word, long, cutoff=0.85) for word in words(name) if word != "altitude")
    return says(name, vocabulary) or any(near)


def known_only_after_sale(name: str) -> bool:
    named = set(words(name))
    on_market = "days" in named and named & {"market", "mls", "listed"}
    terms = named & SALE and named & {"type", "condition", "method", "terms"}
    return bool(named & AFTER_SALE or on_market or terms)
