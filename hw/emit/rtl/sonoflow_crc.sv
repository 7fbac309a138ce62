// SPDX-License-Identifier: MIT
// zlib's CRC-32 of the words since the last restart, each taken from its low byte up.
module sonoflow_crc #(
    int unsigned WIDTH
) (
    input  logic clk,
    input  logic restart,  // it wins over `step`
    input  logic step,
    input  logic [WIDTH-1:0] word,

    output logic [31:0] crc,
    output logic [31:0] next_crc  // with `word`
);
    if (WIDTH == 0 || WIDTH % 8 != 0) $error("WIDTH is %0d, which is not whole bytes", WIDTH);

    localparam int unsigned BITS = WIDTH > 32 ? WIDTH : 32;

    // A word takes WIDTH steps of a shift register. Following one bit back through them gives the bits of
    // `state ^ word` whose parity it is. Written so, the logic is a shallow tree and not a chain.
    function automatic logic [BITS-1:0] taps_of(int unsigned place);
        logic [BITS-1:0] taps = BITS'(1) << place;
        for (int i = 0; i < WIDTH; i++) taps = {taps[BITS-2:0], ^(taps[31:0] & 32'hEDB88320)};
        return taps;
    endfunction

    wire [31:0] state = ~crc;

    for (genvar place = 0; place < 32; place++) begin : bits
        localparam bit [BITS-1:0] TAPS = taps_of(place);
        assign next_crc[place] = ~^((BITS'(state) ^ BITS'(word)) & TAPS);
    end

    always_ff @(posedge clk) begin
        if (restart) crc <= '0;
        else if (step) crc <= next_crc;
    end
endmodule
