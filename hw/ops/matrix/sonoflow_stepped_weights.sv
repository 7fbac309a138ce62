// SPDX-License-Identifier: MIT
// A memory of DEPTH rows for each step, read round and round. Step k has its row k + 2 cycles after `read`.
// With LOADABLE the memories can be rewritten, one after another.
module sonoflow_stepped_weights #(
    int unsigned STEPS,
    int unsigned DEPTH,
    int unsigned WIDTH,
    parameter FILES = "",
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
    if (STEPS == 0) $error("STEPS must not be 0");

    typedef logic [(DEPTH > 1 ? $clog2(DEPTH) : 1)-1:0] address_t;
    address_t wanted;
    logic has_read;

    always_ff @(posedge clk) has_read <= !rst && read;
    sonoflow_counter #(.N(DEPTH)) reads (.clk, .rst, .step(has_read), .count(wanted), .last());

    logic [(STEPS > 1 ? $clog2(STEPS) : 1)-1:0] loaded_step;
    logic [WIDTH-1:0] new_row;
    logic store;
    address_t target;

    if (LOADABLE) begin : loading
        logic last_target;

        sonoflow_row_loader #(.DEPTH(DEPTH), .WIDTH(WIDTH)) loader (
            .clk, .load_restart, .load_write, .load_word, .store, .target, .last_target, .row(new_row)
        );
        sonoflow_counter #(.N(STEPS)) memories (
            .clk, .rst(load_restart), .step(store && last_target), .count(loaded_step), .last()
        );
    end else begin : fixed
        assign {loaded_step, new_row, store, target} = '0;
    end

    for (genvar k = 0; k < STEPS; k++) begin : steps
        address_t address;

        if (k == 0) assign address = wanted;
        else always_ff @(posedge clk) address <= steps[k-1].address;

        sonoflow_memory #(.DEPTH(DEPTH), .WIDTH(WIDTH), .FILES(FILES), .NUMBER(k), .STYLE(STYLE), .LOADABLE(LOADABLE)) memory (
            .clk, .store(store && loaded_step == k), .target, .new_row, .enable(1'b1), .address, .row(weights[k])
        );
    end
endmodule
