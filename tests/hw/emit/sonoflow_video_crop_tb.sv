// SPDX-License-Identifier: MIT
// Each frame is cut to its own size, while the sizes of later frames wait.
module sonoflow_video_crop_case #(int WIDTH, int BEATS, int LINES, int SCALE, int STEP);
    bit clk, rst, offer, accept, flat_out, calm, over;
    traffic #("sonoflow_video_crop") traffic (.*);

    logic [WIDTH+2:0] expected[$];
    logic [WIDTH-1:0] idat, m_axis_tdata, stream[$];
    logic [$clog2(BEATS + 1)-1:0] active_beats;
    logic [$clog2(LINES + 1)-1:0] active_lines;
    wire [1:0][15:0] steps = {16'((LINES - active_lines) / STEP), 16'((BEATS - active_beats) / STEP)};
    logic [47:0] size_data;
    logic [31:0] spare;
    logic [63:0] sizes[32];
    logic [4:0] made;
    int refused = 0;
    logic frame_start, size_valid, ivld, irdy, m_axis_tvalid, m_axis_tuser, m_axis_tlast, frame_out;

    sonoflow_video_crop #(
        .WIDTH(WIDTH), .BEATS(BEATS), .LINES(LINES), .BEAT_STEP(STEP), .LINE_STEP(STEP), .SCALE(SCALE)
    ) crop (.m_axis_tready(accept), .*);

    // An announcer that always gives the size which is wanted, so that any pause is the block's own.
    wire [4:0] wanted = crop.padded.varying.next_number;
    always @(negedge clk) {size_valid, size_data, spare} <= {wanted != made, 16'(wanted), sizes[wanted]};

    function automatic void make_frame(int beats, int lines);
        sizes[made] = {steps, 16'(LINES - active_lines), 16'(BEATS - active_beats)};
        made++;
        for (int line = 0; line < (LINES - STEP * steps[1]) * SCALE; line++) begin
            for (int column = 0; column < (BEATS - STEP * steps[0]) * SCALE; column++) begin
                bit [WIDTH-1:0] data = WIDTH'($urandom);
                bit first = line == 0 && column == 0, line_end = column == beats - 1;
                stream.push_back(data);
                if (line < lines && column < beats)
                    expected.push_back({first, line_end, line_end && line == lines - 1, data});
            end
        end
    endfunction

    always @(posedge clk) begin
        active_beats <= $urandom_range(1, BEATS);
        active_lines <= $urandom_range(1, LINES);
        frame_start <= !rst && !calm && stream.size() < 3 * SCALE * SCALE;
        if (rst) begin
            made = 0;
            stream.delete();
            expected.delete();
            ivld <= 0;
        end else begin
            if (!ivld || irdy) begin
                ivld <= offer && stream.size() > 0;
                if (offer && stream.size() > 0) idat <= stream.pop_front();
            end
            if (frame_start) make_frame(active_beats * SCALE, active_lines * SCALE);

            if (m_axis_tvalid) begin
                `CHECK(expected.size() > 0 && m_axis_tdata == expected[0][WIDTH-1:0]);
                `CHECK({m_axis_tuser, m_axis_tlast} == expected[0][WIDTH+2:WIDTH+1]);
            end
            `CHECK(frame_out == (m_axis_tvalid && accept && expected[0][WIDTH]));
            if (m_axis_tvalid && accept) void'(expected.pop_front());
            refused <= ivld && !irdy ? refused + 1 : 0;
            if (flat_out) `CHECK(refused <= 3);  // only between two frames
            if (over) `CHECK(expected.size() == 0 && stream.size() == 0);
        end
    end
endmodule

module sonoflow_video_crop_tb;
    sonoflow_video_crop_case #(8, 1, 1, 1, 1) single_beat ();
    sonoflow_video_crop_case #(32, 8, 4, 1, 2) powers_of_two ();
    sonoflow_video_crop_case #(16, 5, 3, 3, 1) enlarging ();
endmodule
