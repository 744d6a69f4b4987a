# The true state of a game of Peekaboo, apart from its agents.

uint8 PLAYING=0
uint8 SOLVED=1
uint8 TIME_UP=2
uint8 FELL=3

std_msgs/Header header
string map
uint64 seed
uint64 number         # Episodes since the seed was set; the first is 1
uint32 steps
uint8 ending          # PLAYING, SOLVED, TIME_UP or FELL
int32 winner          # A team, or -1
PeekabooWall[] walls
PeekabooGoal[] goals
