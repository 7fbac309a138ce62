// SPDX-License-Identifier: MIT
// A first-in, first-out queue whose outputs are all registers, so that no path runs through it.
// `push` is allowed in a cycle in which `room` is high, and for LATE_PUSHES cycles after it. So a writer
// with that many pipeline stages never has to stall them.
module sonoflow_queue #(
    int unsigned WIDTH,
    int unsigned DEPTH = 8,
    int unsigned LATE_PUSHES = 0,
    parameter STYLE = "distributed"
) (
    input  logic clk,
    input  logic rst,

    input  logic [WIDTH-1:0] idat,
    input  logic push,
    output logic room,

    output logic [WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    localparam int unsigned BITS = $clog2(DEPTH);
    // `room` is a cycle old, so it has missed one push, and it allows another.
    localparam int unsigned MOST_WITH_ROOM = DEPTH - LATE_PUSHES - 2;

    if (DEPTH != 1 << BITS || DEPTH < LATE_PUSHES + 3)
        $error("DEPTH is %0d, and must be a power of two of at least LATE_PUSHES + 3", DEPTH);

    (* ram_style = STYLE *) logic [WIDTH-1:0] words[DEPTH];
    logic [BITS:0] written, read;  // the extra bit tells a full queue from an empty one

    wire [BITS:0] stored = written - read;
    wire any_stored = written != read;
    wire advance = !ovld || ordy;

    always_ff @(posedge clk) begin
        if (push) words[written[BITS-1:0]] <= idat;
        if (advance) odat <= words[read[BITS-1:0]];
    end

    always_ff @(posedge clk) begin
        if (rst) begin
            {written, read, room, ovld} <= '0;
        end else begin
            room <= stored <= MOST_WITH_ROOM[BITS:0];
            if (push) written <= written + 1'b1;
            if (advance) ovld <= any_stored;
            if (advance && any_stored) read <= read + 1'b1;
        end
    end
endmodule
