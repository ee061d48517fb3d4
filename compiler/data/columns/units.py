"""The units and currencies that stand beside numbers, and how units of one kind convert."""

from collections.abc import Mapping

NO_UNIT = "1"
"""The unit of a column that mixes plain numbers with 12k and 1.5M."""

_SIZES = (
    {
        "p c ct": 0.01,
        NO_UNIT: 1,
        "k thousand": 1e3,
        "l lac lacs lakh lakhs": 1e5,
        "m mn mio million": 1e6,
        "cr crore crores": 1e7,
        "b bn billion": 1e9,
    },
    {"mg": 1e-3, "g gm gram grams": 1, "kg kgs": 1e3, "t tonnes": 1e6, "oz": 28.349523125, "lb lbs": 453.59237},
    {
        "mm": 1e-3,
        "cm": 0.01,
        "m meter meters metre metres": 1,
        "km kms": 1e3,
        'in inch inches "': 0.0254,
        "ft foot feet '": 0.3048,
        "yd": 0.9144,
        "mi mile miles": 1609.344,
    },
    {"m2 sqm": 1, "ft2 sqft": 0.09290304, "ha": 1e4, "km2": 1e6, "acre acres": 4046.8564224},
    {"ml cc cm3": 1e-3, "cl": 0.01, "dl": 0.1, "l liter liters litre litres": 1, "m3": 1e3},
    {
        "ms": 1e-3,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3_600,
        "d day days": 86_400,
        "w wk week weeks": 604_800,
        "mo month months": 2_629_800,
        "y yr yrs year years": 31_557_600,
    },
    {"b bytes": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 2**10, "mib": 2**20, "gib": 2**30},
    {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9},
    {"w": 1, "kw": 1e3},
    {"wh": 1, "kwh": 1e3},
    {"km/h kmph kph": 1, "mph": 1.609344, "m/s": 3.6},
)
_FAMILIES = [{name: size for names, size in sizes.items() for name in names.split()} for sizes in _SIZES]
_SIGNS = {"$": "usd us$", "€": "eur", "£": "gbp", "₹": "inr rs", "¥": "jpy cny 円 元", "₩": "krw 원"}
CURRENCY_SIGNS = {name: sign for sign, names in _SIGNS.items() for name in names.split()}
CURRENCY = r"(?:[a-z]{1,2}\$|\p{Sc}|usd|eur|gbp|inr|rs|jpy|cny|krw|chf|cad|aud|sek|nok|dkk|pln|kr|zł|원|円|元)"
MULTIPLES = _FAMILIES[0]


def factors(unit: str) -> dict[str, float]:
    """What each convertible unit is worth in this one. The other unit tells whether `m` is metres or minutes."""
    families = [family for family in _FAMILIES if unit in family]
    spellings = [unit, f"{unit}s", unit.removesuffix("s")] if len(unit) > 3 else [unit]
    converted = {name: size / family[unit] for family in families for name, size in family.items()}
    return converted | dict.fromkeys(spellings, 1.0)


def main_unit(counts: Mapping[str, int]) -> str:
    """The one that the most cells convert to, and of those the commonest."""

    def reach(unit: str) -> tuple[int, int, str]:
        return sum(counts.get(name, 0) for name in factors(unit)), counts[unit], unit

    return max(counts, key=reach)
