-- What both Lua 5.3 and 5.4 have.
std = "lua53"
max_line_length = 120
