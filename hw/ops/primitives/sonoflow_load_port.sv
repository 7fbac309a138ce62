// SPDX-License-Identifier: MIT
// Picks the words FIRST to FIRST + COUNT - 1 from the load bus, two cycles later.
// `restart` is high in the cycle before the first of them, so that a load that broke off leaves no trace.
module sonoflow_load_port #(
    int unsigned FIRST,
    int unsigned COUNT
) (
    input  logic clk,

    input  logic load_valid,
    input  logic [23:0] load_address,
    input  logic [31:0] load_data,

    output logic restart = 0,
    output logic write = 0,
    output logic [31:0] word
);
    if (COUNT == 0 || FIRST + COUNT > 1 << 24) $error("%0d words from %0d do not fit the bus", COUNT, FIRST);

    logic ours = 0;  // these flags start low, since a stray write would spoil the first weights
    logic [31:0] data;

    always_ff @(posedge clk) begin
        restart <= load_valid && load_address == 24'(FIRST);
        ours <= load_valid && (FIRST == 0 || load_address >= 24'(FIRST)) && load_address <= 24'(FIRST + COUNT - 1);
        data <= load_data;
        write <= ours;
        word <= data;
    end
endmodule
