// Drives the Verilated core for board/simulated_core.py. A request is three 64-bit words (a command and two
// arguments) and the bytes that go with it. A reply is its length and its bytes. The process ends with
// its input.
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <deque>
#include <map>
#include <random>
#include <string>
#include <vector>

// Verilator's runtime is compiled with this file, as reading its headers is most of a small core's build.
#define VL_USER_WARN
#include "verilated.cpp"
#include "verilated_dpi.cpp"
#include "verilated_threads.cpp"
#include "Vprobe.h"
#if VM_TRACE
#include "verilated_vcd_c.cpp"
#endif

namespace {

enum Command : uint64_t {
    RESET, READ, WRITE, SEND, DROP, RUN, STALL, STREAMS, RECORD, PORTS, PACE, WRITE_MANY, IGNORE_READY,
    RASTER, MASK
};

constexpr uint64_t kWaveformCycles = 100000;  // a whole frame would take gigabytes
constexpr int kResetCycles = 4;
constexpr int kBusTimeoutCycles = 1000;

std::map<int, std::string> recorded;

void append(std::string& bytes, std::initializer_list<uint64_t> words) {
    bytes.append(reinterpret_cast<const char*>(words.begin()), words.size() * sizeof(uint64_t));
}

std::string read_payload(size_t length) {
    std::string bytes(length, 0);
    if (fread(bytes.data(), 1, length, stdin) != length) _exit(1);
    return bytes;
}

class Bench {
public:
    Bench([[maybe_unused]] const char* waveform, uint64_t waveform_start) : waveform_start_(waveform_start) {
#if VM_TRACE
        Verilated::traceEverOn(true);
        core_.trace(&trace_, 99);
        if (waveform) trace_.open(waveform);
        if (waveform && !trace_.isOpen()) VL_FATAL_MT(waveform, 0, "", "cannot be written");
#endif
        core_.eval();
        beats_.resize(core_.streams);
    }

    void reset() {
        drop_input();
        core_.aresetn = 0;
        for (int i = 0; i < kResetCycles; i++) tick();
        core_.aresetn = 1;
        for (int i = 0; i < kBusTimeoutCycles && !core_.s_axis_tready; i++) tick();
        beats_.assign(beats_.size(), 0);
        frame_starts_.clear();
        input_start_ = output_start_ = stalled_cycles_ = 0;
        in_packet_ = out_packet_ = false;
    }

    uint32_t read(uint32_t address) {
        core_.s_axil_araddr = address;
        core_.s_axil_arvalid = core_.s_axil_rready = 1;
        await_reply(core_.s_axil_rvalid);
        uint32_t value = core_.s_axil_rdata;
        tick();
        return value;
    }

    void write(uint32_t address, uint32_t value) {
        core_.s_axil_awaddr = address;
        core_.s_axil_wdata = value;
        core_.s_axil_wstrb = 0xF;
        core_.s_axil_awvalid = core_.s_axil_wvalid = core_.s_axil_bready = 1;
        await_reply(core_.s_axil_bvalid);
        tick();
    }

    void write_many(uint32_t address, uint64_t count) {
        const std::string bytes = read_payload(count * sizeof(uint32_t));
        for (uint64_t i = 0; i < count; i++) {
            uint32_t word;
            memcpy(&word, &bytes[i * sizeof word], sizeof word);
            write(address, word);
        }
    }

    void send(uint64_t beats, bool tuser) {
        const std::string bytes = read_payload(beats * core_.input_bytes);
        for (uint64_t i = 0; i < beats; i++) {
            input_.push_back({{}, tuser && i == 0, i + 1 == beats, 0});
            memcpy(input_.back().data.data(), &bytes[i * core_.input_bytes], core_.input_bytes);
        }
    }

    // Gives the beats that were sent last a byte each, for the bits of tuser above the start of frame.
    void mask(uint64_t beats) {
        const std::string bytes = read_payload(beats);
        for (uint64_t i = 0; i < beats; i++) input_[input_.size() - beats + i].mask = bytes[i];
    }

    void drop_input() {
        input_.clear();
        core_.s_axis_tvalid = 0;
    }

    void stall(uint64_t idle_percent, uint64_t blocked_percent) {
        idle_percent_ = idle_percent;
        blocked_percent_ = blocked_percent;
    }

    void pace(uint64_t cycles, uint64_t packets) { pace_ = {cycles, packets, cycle_, 0}; }

    void raster(uint64_t blank_packets, uint64_t beat_millicycles) {
        pace_.blank_packets = blank_packets;
        pace_.beat_millicycles = beat_millicycles;
    }

    void ignore_ready() { waits_for_ready_ = false; }

    std::string run(uint64_t cycles, uint64_t accept) {
        output_.clear();
        tuser_ = tlast_ = false;
        for (uint64_t i = 0; i < cycles && !tuser_ && !tlast_; i++) {
            if (accept && output_.size() == accept * core_.output_bytes) break;
            if (!core_.s_axis_tvalid && !input_.empty()) offer();
            core_.m_axis_tready = accept && !chance(blocked_percent_);
            tick();
        }
        core_.m_axis_tready = 0;
        std::string reply;
        append(reply, {tuser_, tlast_, cycle_, input_start_, output_start_, input_.size()});
        append(reply, {cycle_ - last_movement_, stalled_cycles_});
        return reply + output_;
    }

    std::string ports() const {
        std::string reply;
        append(reply, {core_.input_bytes, core_.output_bytes});
        return reply;
    }

    std::string streams() const {
        std::string reply;
        for (size_t i = 0; i < beats_.size(); i++)
            append(reply, {core_.valid[i / 32] >> i % 32 & 1, core_.ready[i / 32] >> i % 32 & 1, beats_[i]});
        return reply;
    }

    std::string record(int stream) {
        core_.recording = 1;
        return recorded[stream];
    }

private:
    struct Beat {
        VlWide<4> data;
        bool tuser, tlast;
        uint8_t mask;
    };

    // `packets` begin in every `cycles`, evenly spaced from `first_cycle`. Between two frames of video, the
    // places of `blank_packets` stay empty.
    struct Pace {
        uint64_t cycles = 0, packets = 1, first_cycle = 0, ended = 0;
        uint64_t blank_packets = 0, beat_millicycles = 0, beats_sent = 0;

        uint64_t place(bool starts_frame) const { return ended + (starts_frame && ended ? blank_packets : 0); }

        uint64_t due(bool starts_frame) const {
            return first_cycle + place(starts_frame) * cycles / packets + beats_sent * beat_millicycles / 1000;
        }

        void count(bool starts_frame, bool ends_packet) {
            ended = place(starts_frame) + ends_packet;
            beats_sent = ends_packet ? 0 : beats_sent + 1;
        }
    };

    bool chance(uint64_t percent) { return percent && random_() % 100 < percent; }

    void offer() {
        if (cycle_ < pace_.due(input_.front().tuser)) {
            last_movement_ = cycle_;  // a core that waits for its source is not stuck
        } else if (!chance(idle_percent_)) {
            core_.s_axis_tdata = input_.front().data;
            core_.s_axis_tuser = input_.front().mask << 1 | input_.front().tuser;
            core_.s_axis_tlast = input_.front().tlast;
            core_.s_axis_tvalid = 1;
        }
    }

    void await_reply(const CData& valid) {
        for (int i = 0; !valid; i++) {
            if (i == kBusTimeoutCycles) VL_FATAL_MT(__FILE__, __LINE__, "", "s_axil does not answer");
            tick();
        }
    }

    void settle(bool clock) {
        core_.aclk = clock;
        core_.eval();
#if VM_TRACE
        if (trace_.isOpen() && cycle_ - waveform_start_ < kWaveformCycles) trace_.dump(10 * cycle_ + 5 * clock);
#endif
    }

    void tick() {
        settle(0);
        const bool sent = core_.s_axis_tvalid && (core_.s_axis_tready || !waits_for_ready_);
        const bool read_asked = core_.s_axil_arready, address_taken = core_.s_axil_awready,
                   data_taken = core_.s_axil_wready;
        stalled_cycles_ += core_.s_axis_tvalid && !core_.s_axis_tready;
        if (core_.m_axis_tvalid && core_.m_axis_tready) receive();
        settle(1);
        if (sent) finish_sending();
        if (read_asked) core_.s_axil_arvalid = 0;
        if (address_taken) core_.s_axil_awvalid = 0;
        if (data_taken) core_.s_axil_wvalid = 0;
        for (size_t word = 0; word * 32 < beats_.size(); word++) {
            for (uint32_t moved = core_.valid[word] & core_.ready[word]; moved; moved &= moved - 1) {
                beats_[word * 32 + __builtin_ctz(moved)]++;
                last_movement_ = cycle_;
            }
        }
        cycle_++;
    }

    void finish_sending() {
        const bool starts_frame = core_.s_axis_tuser & 1;
        if (core_.video ? starts_frame : !in_packet_) frame_starts_.push_back(cycle_);
        pace_.count(starts_frame, core_.s_axis_tlast);
        in_packet_ = !core_.s_axis_tlast;
        last_movement_ = cycle_;
        input_.pop_front();
        core_.s_axis_tvalid = 0;
    }

    void receive() {
        if ((core_.video ? core_.m_axis_tuser : !out_packet_) && !frame_starts_.empty()) {
            input_start_ = frame_starts_.front();
            output_start_ = cycle_;
            frame_starts_.pop_front();
        }
        tuser_ = core_.m_axis_tuser;
        tlast_ = core_.m_axis_tlast;
        out_packet_ = !tlast_;
        output_.append(reinterpret_cast<const char*>(core_.m_axis_tdata.data()), core_.output_bytes);
    }

    const uint64_t waveform_start_;
    Vprobe core_;
#if VM_TRACE
    VerilatedVcdC trace_;
#endif
    std::minstd_rand random_;
    std::deque<Beat> input_;
    std::deque<uint64_t> frame_starts_;
    std::string output_;
    std::vector<uint64_t> beats_;
    uint64_t cycle_ = 0, last_movement_ = 0, input_start_ = 0, output_start_ = 0, stalled_cycles_ = 0;
    uint64_t idle_percent_ = 0, blocked_percent_ = 0;
    Pace pace_;
    bool waits_for_ready_ = true;
    bool in_packet_ = false, out_packet_ = false, tuser_ = false, tlast_ = false;
};

}  // namespace

extern "C" void record_beat(int stream, int bytes, const svBitVecVal* data) {
    recorded[stream].append(reinterpret_cast<const char*>(data), bytes);
}

// Verilator only warns of a memory file that it cannot read, and then simulates wrong pixels.
void vl_warn(const char* file, int line, const char*, const char* message) {
    fprintf(stderr, "%s:%d: %s\n", file, line, message);
    _exit(1);
}

int main(int argc, char** argv) {
    // The RTL's own messages go to stdout, and must not mix with the replies.
    FILE* replies = fdopen(dup(STDOUT_FILENO), "wb");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    Bench bench(argc > 2 ? argv[1] : nullptr, argc > 2 ? std::stoull(argv[2]) : 0);
    for (uint64_t request[3]; fread(request, sizeof request, 1, stdin) == 1;) {
        const auto [command, first, second] = request;
        std::string reply;
        switch (command) {
            case RESET: bench.reset(); break;
            case READ: append(reply, {bench.read(first)}); break;
            case WRITE: bench.write(first, second); break;
            case SEND: bench.send(first, second); break;
            case MASK: bench.mask(first); break;
            case DROP: bench.drop_input(); break;
            case RUN: reply = bench.run(first, second); break;
            case STALL: bench.stall(first, second); break;
            case STREAMS: reply = bench.streams(); break;
            case RECORD: reply = bench.record(first); break;
            case PORTS: reply = bench.ports(); break;
            case PACE: bench.pace(first, second); break;
            case RASTER: bench.raster(first, second); break;
            case IGNORE_READY: bench.ignore_ready(); break;
            case WRITE_MANY: bench.write_many(first, second); break;
        }
        const uint64_t length = reply.size();
        fwrite(&length, sizeof length, 1, replies);
        fwrite(reply.data(), 1, length, replies);
        fflush(replies);
    }
}
