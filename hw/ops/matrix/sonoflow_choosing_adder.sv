// SPDX-License-Identifier: MIT
// sum = so_far + (0, first, second or both, as the bits of `pick` say), with no register.
//
// Each bit's choice and its half of the addition are one function of six signals, so they fit the one LUT that
// feeds the carry chain. A synthesiser is free to spend two, which would not fit the part, so the cells are
// instantiated. tests/hw/rtl/test_cells.py proves them equal to the twin that Verilator simulates.
module sonoflow_choosing_adder #(
    int unsigned CARRY_BITS,  // of a carry cell: 4 on 7-series parts, and 8 on UltraScale+
    int unsigned WIDTH,
    int unsigned SUM_WIDTH,
    bit SIGNED
) (
    input  logic [1:0] pick,
    input  logic [WIDTH-1:0] first,
    input  logic [WIDTH-1:0] second,
    input  logic [WIDTH-1:0] both,

    input  logic [SUM_WIDTH-1:0] so_far,
    output logic [SUM_WIDTH-1:0] sum
);
    if (CARRY_BITS != 4 && CARRY_BITS != 8) $error("There is no carry cell of %0d bits", CARRY_BITS);

`ifdef VERILATOR
    wire [WIDTH-1:0] chosen = pick[1] ? (pick[0] ? both : second) : (pick[0] ? first : '0);

    assign sum = so_far + SUM_WIDTH'($signed({SIGNED && chosen[WIDTH-1], chosen}));
`else
    // Above an unsigned choice, the sum only counts carries. A LUT a bit is less than a carry cell's whole slice.
    localparam int unsigned CELLS = ((SIGNED ? SUM_WIDTH : WIDTH) + CARRY_BITS - 1) / CARRY_BITS, BITS = CELLS * CARRY_BITS;
    localparam logic [31:0] CHOICE = 32'hF0_CC_AA_00;  // a byte for each value of `pick`: I2, I1, I0 and 0

    // Where the operands differ a carry passes on, and elsewhere either operand is the carry.
    wire [BITS-1:0] operand = BITS'(so_far);
    wire [BITS-1:0] differ, carries, sums;

    for (genvar b = 0; b < BITS; b++) begin : bits
        localparam int unsigned PLACE = b < WIDTH ? b : WIDTH - 1;

        if (b < WIDTH || (SIGNED && b < SUM_WIDTH)) begin : with_choice
            LUT6 #(.INIT({~CHOICE, CHOICE})) lut (
                .I0(first[PLACE]), .I1(second[PLACE]), .I2(both[PLACE]), .I3(pick[0]), .I4(pick[1]), .I5(operand[b]),
                .O(differ[b])
            );
        end else begin : above_it
            assign differ[b] = operand[b];
        end
    end

    for (genvar low = 0; low < BITS; low += CARRY_BITS) begin : cells
        wire carry_in;

        if (low == 0) assign carry_in = 1'b0;
        else assign carry_in = carries[low-1];

        if (CARRY_BITS == 4) begin : series7
            CARRY4 carry (
                .CI(carry_in), .CYINIT(1'b0), .DI(operand[low+:4]), .S(differ[low+:4]), .O(sums[low+:4]), .CO(carries[low+:4])
            );
        end else begin : ultrascale
            CARRY8 carry (
                .CI(carry_in), .CI_TOP(1'b0), .DI(operand[low+:8]), .S(differ[low+:8]), .O(sums[low+:8]), .CO(carries[low+:8])
            );
        end
    end

    for (genvar b = 0; b < SUM_WIDTH; b++) begin : results
        if (b < BITS) assign sum[b] = sums[b];
        else if (b == BITS) assign sum[b] = so_far[b] ^ carries[BITS-1];
        else assign sum[b] = so_far[b] ^ (carries[BITS-1] && &so_far[b-1:BITS]);
    end
`endif
endmodule
