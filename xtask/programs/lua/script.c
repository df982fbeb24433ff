/* Runs a Lua script. Usage: lua SCRIPT ROUNDS */
#include <stdio.h>
#include <stdlib.h>

#include "lauxlib.h"
#include "lualib.h"

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  lua_State *state = luaL_newstate();
  luaL_openlibs(state);
  lua_pushinteger(state, atoi(argv[2]));
  lua_setglobal(state, "N");
  if (luaL_dofile(state, argv[1])) {
    fprintf(stderr, "%s\n", lua_tostring(state, -1));
    return 1;
  }
  lua_close(state);
  return 0;
}
