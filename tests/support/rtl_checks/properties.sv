// What formal.py puts inside a block. Each property is judged from the cycle after a reset.

// The block starts in any state that its initial values allow, and is reset in the first cycle.
module starts_with_a_reset (input logic clk, rst);
    logic started = 0;

    always_ff @(posedge clk) started <= 1;
    always_comb assume (started || rst);
endmodule

// A beat that is offered and not taken is offered again, unchanged. The data is STREAMS equal parts.
module holds_when_stalled #(
    int STREAMS, int WIDTH, bit ASSUMED
) (
    input logic clk, rst,
    input logic [STREAMS-1:0][WIDTH/STREAMS-1:0] data,
    input logic [STREAMS-1:0] valid, ready
);
    if (WIDTH % STREAMS != 0) $error("The streams must be equally wide");

    for (genvar i = 0; i < STREAMS; i++) begin : streams
        logic stalled = 0;
        logic [WIDTH/STREAMS-1:0] offered;

        wire holds = rst || !stalled || (valid[i] && data[i] == offered);

        always_ff @(posedge clk) {stalled, offered} <= {!rst && valid[i] && !ready[i], data[i]};
        if (ASSUMED) always_comb assume (holds);
        else always_comb assert (holds);
    end
endmodule

// The nth beat out is the nth beat in, and it is offered within PATIENCE cycles of its turn.
// `pick` is free, so the one beat that is followed through the queue stands for every beat.
module keeps_every_beat #(
    int WIDTH, int CAPACITY, int PATIENCE
) (
    input logic clk, rst, pick,
    input logic [WIDTH-1:0] idat, odat,
    input logic push, ovld, ordy
);
    logic [$clog2(CAPACITY + 2)-1:0] held, ahead;
    logic [$clog2(PATIENCE + 2)-1:0] waited;
    logic [WIDTH-1:0] picked;
    logic following;

    wire pop = ovld && ordy;

    always_ff @(posedge clk) begin
        held <= rst ? 0 : held + push - pop;
        waited <= rst || held == 0 || ovld ? 0 : waited + 1;
        if (rst) following <= 0;
        else if (!following) {following, picked, ahead} <= {push && pick, idat, $bits(ahead)'(held - pop)};
        else if (pop) {following, ahead} <= {ahead != 0, $bits(ahead)'(ahead - 1)};
    end

    always_comb if (!rst) begin
        assert (held <= CAPACITY && waited <= PATIENCE);
        assert (!ovld || held != 0);
        assert (!(ovld && following && ahead == 0) || odat == picked);
    end
endmodule

// The rule for a writer of sonoflow_queue.
module pushes_in_time #(int LATE_PUSHES) (input logic clk, rst, room, push);
    logic [LATE_PUSHES:0] earlier;

    wire [LATE_PUSHES:0] rooms = {earlier, room};

    always_ff @(posedge clk) earlier <= rst ? '0 : rooms;
    always_comb assume (!push || rooms != 0);
endmodule
