// SPDX-License-Identifier: MIT
// A writer that pushes as late as it is allowed to must lose nothing, and must be able to fill the queue.
module sonoflow_queue_case #(int WIDTH, int DEPTH, int LATE_PUSHES);
    bit clk, rst, offer, accept, flat_out, calm, over;
    traffic #("sonoflow_queue") traffic (.*);

    logic [WIDTH-1:0] idat, odat, expected[$];
    logic room, ovld;
    bit [7:0] past_room;
    int fullest = 0;

    wire [8:0] rooms = {past_room, room};
    wire push = offer && !calm && rooms[LATE_PUSHES:0] != 0;

    sonoflow_queue #(.WIDTH(WIDTH), .DEPTH(DEPTH), .LATE_PUSHES(LATE_PUSHES)) queue (.ordy(accept), .*);

    always @(posedge clk) begin
        idat <= WIDTH'({$urandom, $urandom});
        past_room <= rst ? 0 : rooms[7:0];
        if (rst) begin
            expected.delete();
        end else begin
            if (ovld) `CHECK(expected.size() > 0 && odat == expected[0]);
            if (ovld && accept) void'(expected.pop_front());
            if (push) expected.push_back(idat);
            if (expected.size() > fullest) fullest = expected.size();
            if (flat_out) `CHECK(room && ovld);
            if (over) `CHECK(expected.size() == 0 && fullest == DEPTH + 1);
        end
    end
endmodule

module sonoflow_queue_tb;
    sonoflow_queue_case #(1, 4, 0) smallest ();
    sonoflow_queue_case #(64, 8, 1) wide ();
    sonoflow_queue_case #(11, 128, 3) deep ();
endmodule
