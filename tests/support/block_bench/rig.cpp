// Lets Python clock the Verilated rig, and reach its ports as arrays.
#define VL_USER_FINISH
#define VL_USER_STOP
#include "verilated.cpp"
#include "verilated_threads.cpp"
#include "Vrig.h"

static int complaints = 0;
static Vrig* rig = nullptr;

// By default these end the process, which here is pytest's.
void vl_stop(const char*, int, const char*) { complaints++; }
void vl_finish(const char*, int, const char*) { complaints++; }

extern "C" {

void power_up() {
    Verilated::threadContextp()->threads(1);
    Verilated::randReset(2);  // registers start at random, so that a missing reset shows
    Verilated::randSeed(1);
    rig = new Vrig;
}

void* port(int number) {
    void* ports[] = {&rig->rst,       &rig->source_data, &rig->source_valid, &rig->source_ready,
                     &rig->sink_data, &rig->sink_valid,  &rig->sink_ready,   &rig->load};
    return ports[number];
}

// Returns how many assertions have failed.
int set_clock(int level) {
    rig->clk = level;
    rig->eval();
    return complaints;
}
}
