// SPDX-License-Identifier: MIT
// A memory of DEPTH rows for each step, read round and round. Step k has its row k + 2 cycles after `read`.
// With LOADABLE the memories can be rewritten, one after another.
module sonoflow_stepped_weights #(
    int unsigned STEPS,
    int unsigned DEPTH,
    int unsigned WIDTH,
    parameter FILES = "",  // the start of each memory's file, which ends in its step's digit and ".dat"
    parameter STYLE = "block",
    bit LOADABLE = 0
) (
    input  logic clk,
    input  logic rst,

    input  logic load_restart,
    input  logic load_write,
    input  logic [31:0] load_word,

    input  logic read,
    output logic [STEPS-1:0][WIDTH-1:0] weights
);
    if (STEPS < 1 || STEPS > 10) $error("STEPS is %0d, and must be from 1 to 10", STEPS);

    typedef logic [(DEPTH > 1 ? $clog2(DEPTH) : 1)-1:0] address_t;
    address_t wanted;
    logic has_read;

    always_ff @(posedge clk) has_read <= !rst && read;
    sonoflow_counter #(.N(DEPTH)) reads (.clk, .rst, .step(has_read), .count(wanted), .last());

    if (LOADABLE) begin : loading
        logic [(STEPS > 1 ? $clog2(STEPS) : 1)-1:0] step;
        logic [WIDTH-1:0] row;
        logic store, last_target;
        address_t target;

        sonoflow_row_loader #(.DEPTH(DEPTH), .WIDTH(WIDTH)) loader (
            .clk, .load_restart, .load_write, .load_word, .store, .target, .last_target, .row
        );
        sonoflow_counter #(.N(STEPS)) memories (.clk, .rst(load_restart), .step(store && last_target), .count(step), .last());
    end

    for (genvar k = 0; k < STEPS; k++) begin : steps
        localparam FILE = {FILES, 8'("0" + k), ".dat"};
        address_t address;
        logic [WIDTH-1:0] row;

        if (k == 0) assign address = wanted;
        else always_ff @(posedge clk) address <= steps[k-1].address;

        if (LOADABLE) begin : loadable
            (* ram_style = STYLE *) logic [WIDTH-1:0] rows[DEPTH];
            initial $readmemh(FILE, rows);

            // Not always_ff, which would have to be the only writer of `rows`.
            always @(posedge clk) if (loading.store && loading.step == k) rows[loading.target] <= loading.row;
            always_ff @(posedge clk) row <= rows[address];
        end else begin : fixed
            (* rom_style = STYLE *) logic [WIDTH-1:0] rows[DEPTH];
            initial $readmemh(FILE, rows);

            always_ff @(posedge clk) row <= rows[address];
        end

        assign weights[k] = row;
    end
endmodule
