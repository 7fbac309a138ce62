// SPDX-License-Identifier: MIT
// y = (x * (256 - s) + r * s + 128) >> 8, where input 0 has the image x and input 1 the network's result r.
// s comes on a stream of its own, one word for each frame of COLUMNS beats by ROWS.
//
// A third input has what the network did not see of each value: LOW_BITS, which go under y, and with MASK
// a bit below those, which makes s zero.
module sonoflow_strength #(
    int unsigned LANES,
    int unsigned COLUMNS,
    int unsigned ROWS,
    int unsigned COLUMN_STEP = 0,
    int unsigned ROW_STEP = 0,
    int unsigned LOW_BITS = 0,
    int unsigned MASK = 0,
    localparam int unsigned UNSEEN = LOW_BITS + MASK, INPUTS = UNSEEN > 0 ? 3 : 2
) (
    input  logic clk,
    input  logic rst,

    input  logic [47:0] size_data,
    input  logic size_valid,

    input  logic [8:0] strength_data,
    input  logic strength_valid,
    output logic strength_ready,

    input  logic [LANES*(16+UNSEEN)-1:0] idat,
    input  logic [INPUTS-1:0] ivld,
    output logic [INPUTS-1:0] irdy,

    output logic [LANES-1:0][8+LOW_BITS-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (LANES == 0 || COLUMNS == 0) $error("A row of %0d beats of %0d lanes is empty", COLUMNS, LANES);

    localparam int unsigned STAGES = 4;  // of sonoflow_mix

    logic [STAGES-1:0] valid;
    logic [LANES-1:0][8+LOW_BITS-1:0] mixed;
    logic advance, known, last_x, last_y;
    wire offered = &ivld && strength_valid && known;
    wire take = advance && offered;

    assign irdy = {INPUTS{take}};

    // A varying size leaves a pause between frames, in which a late answer keeps the path to the shell short.
    if (COLUMN_STEP == 0) assign strength_ready = take && last_x && last_y;
    else always_ff @(posedge clk) strength_ready <= !rst && take && last_x && last_y;

    sonoflow_raster #(
        .COLUMNS(COLUMNS), .ROWS(ROWS), .COLUMN_STEP(COLUMN_STEP), .ROW_STEP(ROW_STEP), .MAY_BE_ONE(LANES > 1)
    ) beats (.step(take), .x(), .y(), .first_x(), .first_y(), .missing_columns(), .missing_rows(), .*);

    always_ff @(posedge clk) begin
        if (rst) valid <= '0;
        else if (advance) valid <= STAGES'({valid, offered});
    end

    // A third input makes the handshake too long a path to begin at `ordy`.
    if (INPUTS == 3) begin : registered
        sonoflow_skid #(.WIDTH($bits(odat))) skid (.idat(mixed), .ivld(valid[STAGES-1]), .irdy(advance), .*);
    end else begin : direct
        assign {odat, ovld} = {mixed, valid[STAGES-1]};
        assign advance = !ovld || ordy;
    end

    for (genvar i = 0; i < LANES; i++) begin : lanes
        logic [15:0] sum;
        wire [8:0] unseen = 9'(idat >> 16 * LANES + UNSEEN * i);
        wire [8:0] share = MASK == 1 && unseen[0] ? '0 : strength_data;

        sonoflow_mix #(.WHOLE(256)) mix (.clk, .enable(advance), .a(idat[8*(LANES+i)+:8]), .b(idat[8*i+:8]), .share, .sum);

        if (LOW_BITS == 0) begin : shallow
            assign mixed[i] = sum[15:8];
        end else begin : deep
            logic [STAGES-1:0][LOW_BITS-1:0] low;
            always_ff @(posedge clk) if (advance) low <= {low[STAGES-2:0], unseen[MASK+:LOW_BITS]};
            assign mixed[i] = {sum[15:8], low[STAGES-1]};
        end
    end
endmodule
