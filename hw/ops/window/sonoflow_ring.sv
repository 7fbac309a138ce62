// SPDX-License-Identifier: MIT
// A memory that keeps the last IN_BLOCKS + IN_LUTS words written. Both ports address a word by its place, which
// counts the writes since the reset. `word` is the one at `wanted`, or zero unless `is_real`, an enabled cycle later.
//
// The depth need not be a power of two. The places then fall into pages, and a small table says where in the
// memory the writer put each page, so that no port needs a divider. As Vivado rounds the depth of a block RAM up
// to a power of two, there is one bank for each bit that is set in IN_BLOCKS. The words in LUTs come last.
module sonoflow_ring #(
    int unsigned WIDTH,
    int unsigned IN_BLOCKS,
    int unsigned IN_LUTS,
    localparam int unsigned DEPTH = IN_BLOCKS + IN_LUTS, BITS = $clog2(DEPTH)
) (
    input  logic clk,
    input  logic rst,

    input  logic write,
    input  logic [BITS-1:0] written,
    input  logic [WIDTH-1:0] idat,

    input  logic read,
    input  logic [BITS-1:0] wanted,
    input  logic is_real,
    output logic [WIDTH-1:0] word
);
    localparam int unsigned PAGE_BITS = $clog2(DEPTH & -DEPTH), LUT_BITS = $clog2(IN_LUTS);

    if (DEPTH == 0 || DEPTH % 4 != 0) $error("A ring of %0d words is not a multiple of 4", DEPTH);
    if (IN_LUTS == 1 || IN_BLOCKS % (1 << LUT_BITS) != 0) $error("%0d words in LUTs cannot follow %0d", IN_LUTS, IN_BLOCKS);

    logic [BITS-1:0] write_address, read_address;

    if (PAGE_BITS == BITS) begin : whole
        assign {write_address, read_address} = {written, wanted};
    end else begin : paged
        (* ram_style = "distributed" *) logic [BITS-1:PAGE_BITS] pages[2**(BITS-PAGE_BITS)];
        logic [BITS-1:PAGE_BITS] page;

        sonoflow_counter #(.N(DEPTH >> PAGE_BITS)) turns (
            .clk, .rst, .step(write && &written[PAGE_BITS-1:0]), .count(page), .last()
        );
        always_ff @(posedge clk) if (write) pages[written[BITS-1:PAGE_BITS]] <= page;

        assign write_address = {page, written[PAGE_BITS-1:0]};
        assign read_address = {pages[wanted[BITS-1:PAGE_BITS]], wanted[PAGE_BITS-1:0]};
    end

    // Every bank but the one that is read gives zeros. That is the reset of its output, in the form from which
    // Vivado infers a block RAM (UG901).
    logic [WIDTH-1:0] from_blocks[1:BITS], from_luts;

    for (genvar b = 1; b <= BITS; b++) begin : banks
        if (IN_BLOCKS[b]) begin : block
            localparam int unsigned NUMBER = (IN_BLOCKS >> b) - 1;
            (* ram_style = "block" *) logic [WIDTH-1:0] words[2**b];
            logic [WIDTH-1:0] found;

            always_ff @(posedge clk) if (write && 32'(write_address) >> b == NUMBER) words[write_address[b-1:0]] <= idat;
            always_ff @(posedge clk) begin
                if (read) begin
                    if (!is_real || 32'(read_address) >> b != NUMBER) found <= '0;
                    else found <= words[read_address[b-1:0]];
                end
            end

            assign from_blocks[b] = found;
        end else begin : none
            assign from_blocks[b] = '0;
        end
    end

    if (IN_LUTS > 1) begin : luts
        localparam int unsigned NUMBER = IN_BLOCKS >> LUT_BITS;
        (* ram_style = "distributed" *) logic [WIDTH-1:0] words[IN_LUTS];

        always_ff @(posedge clk) if (write && 32'(write_address) >> LUT_BITS == NUMBER) words[write_address[LUT_BITS-1:0]] <= idat;
        always_ff @(posedge clk) begin
            if (read) begin
                if (!is_real || 32'(read_address) >> LUT_BITS != NUMBER) from_luts <= '0;
                else from_luts <= words[read_address[LUT_BITS-1:0]];
            end
        end
    end else begin : no_luts
        assign from_luts = '0;
    end

    always_comb begin
        word = from_luts;
        for (int b = 1; b <= BITS; b++) word |= from_blocks[b];
    end
endmodule
