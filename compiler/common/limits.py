"""The stated limits on a spec. Each is far above real use."""

SPEC_BYTES = 1_000_000
TOKENS = 80_000
NESTING = 32
LAYERS = 4_000
PARAMETERS = 500_000_000
NUMBER_SIZE = 1e30
NUMBER_LENGTH = 40

TOO_MANY_LAYERS = f"a model may have at most {LAYERS:,} layers, once `repeat` and `let` are expanded"
