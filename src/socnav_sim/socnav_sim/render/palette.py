"""The colours of a world, as red, green and blue from 0 to 255.

The robot alone is blue and people are never blue. Hue never carries a meaning without a shape
that says the same, so the pictures also read with a colour vision deficiency.
"""

Colour = tuple[int, int, int]

OUTSIDE: Colour = (223, 227, 232)
FLOOR: Colour = (248, 247, 243)
CORRIDOR: Colour = (240, 238, 232)
GRID: Colour = (232, 230, 224)
WALL: Colour = (62, 72, 88)
TABLE: Colour = (219, 192, 155)
PLANT: Colour = (98, 158, 112)
POT: Colour = (190, 165, 140)
LAPTOP: Colour = (78, 86, 100)
CHAIR: Colour = (150, 124, 104)
BIN: Colour = (132, 142, 150)
BOX: Colour = (205, 164, 112)
SHELF: Colour = (164, 150, 134)
SOFA: Colour = (150, 160, 140)
BED: Colour = (206, 186, 196)
SCREEN: Colour = (176, 216, 240)

ROBOT: Colour = (0, 104, 200)
ROUTE: Colour = (0, 104, 200)
SCAN: Colour = (56, 160, 235)
GOAL: Colour = (0, 148, 116)
CONTACT: Colour = (214, 48, 39)

GAZE: Colour = (120, 126, 138)
NOTICED: Colour = (255, 186, 8)
PERSONAL_SPACE: Colour = (170, 176, 188)
SKIN: Colour = (226, 180, 146)
HAIR: Colour = (66, 52, 48)

INK: Colour = (44, 52, 66)
PAPER: Colour = (255, 255, 255)
PLATE = (*PAPER, 215)  # under text, with its opacity

PEOPLE: tuple[Colour, ...] = (
    (226, 124, 84),
    (70, 160, 150),
    (196, 112, 160),
    (222, 168, 62),
    (136, 118, 190),
    (200, 92, 100),
    (140, 162, 84),
    (128, 138, 152),
)
GROUPS: tuple[Colour, ...] = (
    (230, 159, 0),
    (204, 121, 167),
    (0, 158, 115),
    (146, 122, 214),
    (213, 94, 0),
)


def person_colour(person: int) -> Colour:
    """Return the colour of the clothes of the person with this id."""
    return PEOPLE[person % len(PEOPLE)]


def group_colour(group: int) -> Colour:
    """Return the colour of the ground under the group with this id."""
    return GROUPS[group % len(GROUPS)]
