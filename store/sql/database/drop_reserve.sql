SELECT drop_reserve();
