"""What a low and a high value of each feature look like."""

_SHAPE_AND_TEXTURE = {
    "convexity": ("rough outline", "smooth outline"),
    "solidity": ("embayed outline", "few embayments"),
    "elongation": ("equant", "elongate"),
    "roundness": ("far from round", "round"),
    "aspect_rat": ("equant", "elongate"),
    "circ_dellino": ("simple outline", "irregular outline"),
    "circ_cioni": ("irregular outline", "simple outline"),
    "rectangularity": ("rounded corners", "angular or jagged"),
    "compactness": ("not blocky", "blocky"),
    "contrast": ("smooth surface", "speckled or glinting"),
    "dissimilarity": ("smooth surface", "speckled or glinting"),
    "homogeneity": ("grainy surface", "smooth surface"),
    "asm": ("varied surface", "uniform surface"),
    "energy": ("varied surface", "uniform surface"),
    "correlation": ("fine texture", "coarse texture"),
}
_LEVEL = {
    "red": ("dim in red", "bright in red"),
    "green": ("dim in green", "bright in green"),
    "blue": ("dim in blue", "bright in blue"),
    "hue": ("redder or bluer hue", "yellower or greener hue"),
    "saturation": ("greyish", "strongly coloured"),
    "value": ("dark", "pale"),
}
_SPREAD = {"hue": ("one hue", "several hues"), "saturation": ("even colour", "patchy colour")}
FEATURE_WORDS = {
    **_SHAPE_AND_TEXTURE,
    **{f"{channel}_{of}": words for channel, words in _LEVEL.items() for of in ("mean", "mode")},
    **{f"{channel}_std": _SPREAD.get(channel, ("even tone", "mottled")) for channel in _LEVEL},
}
