// out[BLOCK * y + i - CROP][BLOCK * x + j - CROP] = in[y][x][i][j], where a pixel takes FOLD beats.
// Row i of every block queues in FIFO i, and the FIFOs are read a whole output row at a time, in turn.
// CROP is 0, or 1 with a BLOCK of 2: then the turns carry over from one frame into the next.
module sonoflow_depth_to_space #(
    int unsigned LANES,
    int unsigned WIDTH,
    int unsigned BLOCK,
    int unsigned CROP,
    int unsigned ROWS,
    int unsigned COLUMNS,
    int unsigned FOLD,
    bit [BLOCK-1:0][31:0] DEPTHS,
    bit [BLOCK-1:0] IN_BRAM
) (
    input  logic clk,
    input  logic rst,

    input  logic [LANES*WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [LANES*WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (CROP > 1 || (CROP == 1 && BLOCK != 2)) $error("A CROP of %0d does not suit a BLOCK of %0d", CROP, BLOCK);

    logic [$clog2(BLOCK)-1:0] i;
    logic last_beat, last_j, last_i, last_x, last_y, first_x, first_y;
    logic [BLOCK-1:0] has_room;

    wire take = ivld && irdy;
    wire pixel_done = take && last_beat;
    wire block_done = pixel_done && last_j && last_i;
    wire cropped = CROP == 1 && ((last_j ? last_x : first_x) || (last_i ? last_y : first_y));

    assign irdy = has_room[i] || cropped;

    sonoflow_counter #(.N(FOLD)) beats (.clk, .rst, .step(take), .count(), .last(last_beat));
    sonoflow_counter #(.N(BLOCK)) js (.clk, .rst, .step(pixel_done), .count(), .last(last_j));
    sonoflow_counter #(.N(BLOCK)) is (.clk, .rst, .step(pixel_done && last_j), .count(i), .last(last_i));
    sonoflow_counter #(.N(COLUMNS)) xs (.clk, .rst, .step(block_done), .count(), .last(last_x));
    sonoflow_counter #(.N(ROWS)) ys (.clk, .rst, .step(block_done && last_x), .count(), .last(last_y));

    always_ff @(posedge clk) begin
        if (rst || block_done) first_x <= rst || last_x;
        if (rst || (block_done && last_x)) first_y <= rst || last_y;
    end

    logic [BLOCK-1:0][LANES*WIDTH-1:0] row_data;
    logic [BLOCK-1:0] row_valid, row_ready;

    for (genvar row = 0; row < BLOCK; row++) begin : rows
        localparam int unsigned TURN = (row + CROP) % BLOCK;
        localparam RAM_STYLE = IN_BRAM[row] ? "block" : "distributed";
        fifo #(.DEPTH(DEPTHS[row]), .DATA_WIDTH(LANES * WIDTH), .RAM_STYLE(RAM_STYLE)) queue (
            .clk, .rst,
            .idat, .ivld(ivld && !cropped && i == row), .irdy(has_room[row]),
            .odat(row_data[TURN]), .ovld(row_valid[TURN]), .ordy(row_ready[TURN]),
            .count(), .maxcount()
        );
    end

    logic [$clog2(BLOCK)-1:0] turn;
    logic row_ends;

    wire give = ovld && ordy;

    assign odat = row_data[turn];
    assign ovld = row_valid[turn];
    assign row_ready = BLOCK'(ordy) << turn;

    sonoflow_counter #(.N((BLOCK * COLUMNS - 2 * CROP) * FOLD)) row_beats (
        .clk, .rst, .step(give), .count(), .last(row_ends)
    );
    sonoflow_counter #(.N(BLOCK)) turns (.clk, .rst, .step(give && row_ends), .count(turn), .last());
endmodule
