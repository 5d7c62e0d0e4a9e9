/* Notices that the database cannot write, and keeps the reserve on its disk. */
#pragma once

#include "service/service.h"
#include "store/room.h"

struct room_watch {
    struct service *service;
    struct store *store;
    struct room_state state;
    int64_t next_try, next_take;
    bool is_cramped; /* The reserve did not fit when this server last tried. */
};

struct room_watch room_watch_of(struct service *service, struct store *store);
/* Learns the state, gives up the reserve if need be, and names the problems. */
bool room_look(struct room_watch *watch, struct error *err);
/* After room_look, the leader finds out whether there is room, and takes the reserve. */
bool room_tend(struct room_watch *watch, bool is_forgetting, struct error *err);
