# The exact shape of a wall or a piece of furniture.

uint8 WALL=0
uint8 TABLE=1
uint8 PLANT=2
uint8 LAPTOP=3
uint8 CHAIR=4
uint8 BIN=5
uint8 CARTON=6  # A scenario's `box`
uint8 SHELF=7
uint8 SOFA=8
uint8 BED=9
uint8 LEDGE=10  # An uneven stretch of a wall

uint8 BOX=0
uint8 CYLINDER=1

uint32 id
uint8 kind                  # WALL to LEDGE
uint8 shape                 # BOX or CYLINDER
geometry_msgs/Pose pose     # Of the shape's centre, in the enclosing header's frame
geometry_msgs/Vector3 size  # Full extent along the pose's axes, m; x = y = a cylinder's diameter
bool unmapped               # Not on `map`, and the robot's routes do not avoid it
bool overhead               # A table that the robot passes under: only its legs are in the way
