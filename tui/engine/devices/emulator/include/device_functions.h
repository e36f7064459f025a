// device.h has these already, and NVIDIA's header would declare them in another way.
#pragma once
