// SPDX-License-Identifier: MIT
// Ragged frames, some of which break off with no mark, come out at the top left of a black frame
// of the size that was announced.
module sonoflow_video_pad_case #(int WIDTH, int BEATS, int LINES, int STEP);
    bit clk, rst, offer, accept, flat_out, calm, over;
    traffic #("sonoflow_video_pad") traffic (.*);

    localparam int QUEUE_BEATS = 9, BETWEEN_FRAMES = 5;
    int gap = 0;

    logic [WIDTH+2:0] stream[$];
    logic [WIDTH-1:0] idat, odat, expected[$];
    logic starts_frame, ends_line, ends_frame, ivld, irdy, ovld, busy;
    logic [2:0][15:0] size_data;
    logic [31:0] sizes[32];
    logic [4:0] made;
    bit size_valid, disturbed = 0, broken_off;

    // An announcer that always gives the size which is wanted, so that any pause is the block's own.
    wire [4:0] wanted = pad.beats.varying.next_number;
    always @(negedge clk) {size_valid, size_data} <= {wanted != made, 16'(wanted), sizes[wanted]};

    sonoflow_video_pad #(.WIDTH(WIDTH), .BEATS(BEATS), .LINES(LINES), .BEAT_STEP(STEP), .LINE_STEP(STEP)) pad (.ordy(accept), .*);

    function automatic void make_frame();
        bit [15:0] spare_lines = $urandom_range(0, LINES > 1 ? (LINES - 2) / STEP : 0);
        bit [15:0] spare_beats = $urandom_range(0, BEATS > 1 ? (BEATS - 2) / STEP : 0);
        int height = LINES - STEP * spare_lines, width = BEATS - STEP * spare_beats;
        int lines = $urandom_range(1, height), sent = 0;
        int cut_at = disturbed && !calm && $urandom % 3 == 0 ? $urandom_range(1, width * lines) : -1;
        sizes[made] = {spare_lines, spare_beats};
        made++;
        for (int line = 0; line < height; line++) begin
            int length = line < lines ? $urandom_range(1, width) : 0;
            for (int column = 0; column < width; column++) begin
                bit [WIDTH-1:0] data = column < length && sent != cut_at ? WIDTH'($urandom | 1) : 0;
                bit line_end = column == length - 1;
                expected.push_back(data);
                if (data != 0) begin
                    broken_off = !(line_end && line == lines - 1);
                    stream.push_back({sent == 0, line_end, !broken_off, data});
                    sent++;
                end
            end
        end
    endfunction

    always @(posedge clk) begin
        if (!rst && !(offer && accept)) disturbed = 1;
        if (rst) begin
            stream.delete();
            made = 0;
            expected.delete();
            ivld <= 0;
        end else begin
            if (ivld || (stream.size() == 0 && expected.size() > QUEUE_BEATS)) `CHECK(busy);
            if (!ivld || irdy) begin
                if (stream.size() == 0 && (!calm || broken_off)) make_frame();
                ivld <= offer && stream.size() > 0;
                if (offer && stream.size() > 0) {starts_frame, ends_line, ends_frame, idat} <= stream.pop_front();
                else {starts_frame, ends_line, ends_frame} <= 3'($urandom);
            end
            if (ovld) `CHECK(expected.size() > 0 && odat == expected[0]);
            if (ovld && accept) void'(expected.pop_front());
            gap <= ovld ? 0 : gap + 1;
            if (flat_out) `CHECK(gap <= BETWEEN_FRAMES);
            if (over) `CHECK(expected.size() == 0 && !busy);
        end
    end
endmodule

module sonoflow_video_pad_tb;
    sonoflow_video_pad_case #(8, 1, 1, 1) single_beat ();
    sonoflow_video_pad_case #(8, 1, 4, 1) one_column ();
    sonoflow_video_pad_case #(32, 7, 5, 2) larger ();
endmodule
